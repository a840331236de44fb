#include "check/comments.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/wording.h"

namespace lanework::check {
namespace {

constexpr std::string_view kMarker = "lanework-ignore";
constexpr std::string_view kSpaces = " \t";
constexpr std::string_view kOpeners = "/*# \t\r\n";

std::vector<Span> find_comments(const Source& source, bool may_be_python) {
  const std::string_view text = source.text();
  std::vector<Span> comments;
  for (size_t at = text.find_first_of("/#"); at != std::string_view::npos;
       at = text.find_first_of("/#", at)) {
    const bool is_python =
        may_be_python && source.provenance().files[source.stretch_at(at).file].ends_with(".py");
    size_t end = at;
    if (text.substr(at).starts_with(is_python ? "#" : "//")) {
      end = source.line(source.line_of(at)).end;
    } else if (!is_python && text.substr(at).starts_with("/*")) {
      end = std::min(text.find("*/", at + 2), text.size() - 2) + 2;
    }
    if (end != at) comments.push_back({static_cast<uint32_t>(at), static_cast<uint32_t>(end)});
    at = std::max(end, at + 1);
  }
  return comments;
}

/// Reads `: KIND, KIND`. What follows is the reason, for people.
class KindReader {
 public:
  KindReader(const Source& source, Span rest) : source_(source), rest_(rest) {}

  std::vector<Kind> kinds() {
    if (!take(':'))
      throw CompileError({rest_.begin - 1, rest_.begin}, fmt::format("expected '{}: KIND'", kMarker));
    std::vector<Kind> found;
    do {
      const Span name = word();
      const std::string_view text = source_.text(name);
      if (const std::optional<Kind> known = kind_named(text)) {
        found.push_back(*known);
        continue;
      }
      const bool starts_a_sentence = !found.empty() && !source_.text(word()).empty() &&
                                     nearest_name(text, {kKindNames.begin(), kKindNames.end()}).empty();
      if (starts_a_sentence) break;
      throw CompileError(name, unknown_kind(text));
    } while (take(','));
    return found;
  }

 private:
  char next() const { return rest_.begin < rest_.end ? source_.text()[rest_.begin] : '\0'; }
  void skip_spaces() {
    while (next() == ' ' || next() == '\t') ++rest_.begin;
  }
  bool take(char wanted) {
    skip_spaces();
    if (next() != wanted) return false;
    ++rest_.begin;
    return true;
  }
  Span word() {
    skip_spaces();
    const uint32_t begin = rest_.begin;
    while (std::isalnum(static_cast<unsigned char>(next())) != 0 || next() == '-' || next() == '_')
      ++rest_.begin;
    return {begin, rest_.begin};
  }

  const Source& source_;
  Span rest_;
};

}  // namespace

Comments::Comments(const Source& source, bool may_be_python) : source_(source), code_(source.text()) {
  const std::vector<Span> comments = find_comments(source, may_be_python);
  for (const Span comment : comments)
    std::fill(code_.begin() + comment.begin, code_.begin() + comment.end, ' ');
  for (const Span comment : comments) read(comment);
}

void Comments::read(Span comment) {
  const std::string_view text = source_.text(comment);
  const size_t at = text.find(kMarker);
  if (at == std::string_view::npos) return;
  // Prose may mention the marker. It counts if it opens the comment, or a second one that follows on the
  // line.
  const bool opens = text.find_first_not_of(kOpeners) == at;
  if (!opens && kOpeners.find(text[text.find_last_not_of(kSpaces, at - 1)]) == std::string_view::npos) return;
  uint32_t line = source_.line_of(comment.begin);
  while (opens && line < source_.line_count() && code_on(line).empty()) ++line;
  const Span rest{static_cast<uint32_t>(comment.begin + at + kMarker.size()), comment.end};
  for (const Kind kind : KindReader(source_, rest).kinds()) accepted_.emplace(line, kind);
}

std::string Comments::code_on(uint32_t line) const {
  const Span span = source_.line(line);
  std::string_view code = std::string_view(code_).substr(span.begin, span.end - span.begin);
  code.remove_prefix(std::min(code.find_first_not_of(kSpaces), code.size()));
  return std::string(code.substr(0, code.find_last_not_of(kSpaces) + 1));
}

}  // namespace lanework::check
