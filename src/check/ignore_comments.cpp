#include "check/ignore_comments.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

namespace lanework::check {
namespace {

constexpr std::string_view kMarker = "lanework-ignore";
constexpr std::string_view kSpaces = " \t";

/// Where a line's last comment starts, or the line's size.
size_t start_of_comment(const Source& source, uint32_t line) {
  const std::string_view text = source.text(source.line(line));
  if (source.position_of_line(line).file.ends_with(".py")) return std::min(text.find('#'), text.size());
  const size_t block = text.rfind("/*");
  const size_t block_end = block == std::string_view::npos ? block : text.find("*/", block);
  const bool ends_in_block = block_end == std::string_view::npos ||
                             text.find_first_not_of(kSpaces, block_end + 2) == std::string_view::npos;
  return std::min({text.find("//"), ends_in_block ? block : text.size(), text.size()});
}

class CommentReader {
 public:
  CommentReader(const Source& source, Span rest) : source_(source), rest_(rest) {}

  /// Reads `: KIND, KIND`. What follows is the reason, for people.
  std::vector<Kind> kinds() {
    if (!take(':'))
      throw CompileError({rest_.begin - 1, rest_.begin}, fmt::format("expected '{}: KIND'", kMarker));
    std::vector<Kind> found{kind()};
    while (take(',')) found.push_back(kind());
    return found;
  }

 private:
  char next() const { return rest_.begin < rest_.end ? source_.text()[rest_.begin] : '\0'; }
  void skip_spaces() {
    while (next() == ' ' || next() == '\t') ++rest_.begin;
  }
  bool take(char wanted) {
    skip_spaces();
    return next() == wanted && ++rest_.begin != 0;
  }

  Kind kind() {
    skip_spaces();
    const uint32_t begin = rest_.begin;
    while (std::isalnum(static_cast<unsigned char>(next())) != 0 || next() == '-' || next() == '_')
      ++rest_.begin;
    const Span name{begin, rest_.begin};
    if (const std::optional<Kind> known = kind_named(source_.text(name))) return *known;
    throw CompileError(name, unknown_kind(source_.text(name)));
  }

  const Source& source_;
  Span rest_;
};

}  // namespace

std::string_view code_on(const Source& source, uint32_t line) {
  std::string_view code = source.text(source.line(line)).substr(0, start_of_comment(source, line));
  code.remove_prefix(std::min(code.find_first_not_of(kSpaces), code.size()));
  return code.substr(0, code.find_last_not_of(kSpaces) + 1);
}

std::set<std::pair<uint32_t, Kind>> find_ignored(const Source& source) {
  std::set<std::pair<uint32_t, Kind>> ignored;
  const std::string_view text = source.text();
  for (size_t at = text.find(kMarker); at != std::string_view::npos; at = text.find(kMarker, at + 1)) {
    // It must open its comment, or a part of it, so that prose can mention it.
    const size_t before = text.find_last_not_of(kSpaces, at - 1);
    if (at == 0 || before == std::string_view::npos ||
        std::string_view("/*#").find(text[before]) == std::string_view::npos)
      continue;
    uint32_t line = source.line_of(at);
    CommentReader reader(source, {static_cast<uint32_t>(at + kMarker.size()), source.line(line).end});
    while (line < source.line_count() && code_on(source, line).empty()) ++line;
    for (const Kind kind : reader.kinds()) ignored.emplace(line, kind);
  }
  return ignored;
}

}  // namespace lanework::check
