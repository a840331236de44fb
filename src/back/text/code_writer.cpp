#include "back/text/code_writer.h"

#include <algorithm>

namespace lanework::text {
namespace {

/// Capping the indentation keeps the text's size linear in the number of lines.
constexpr uint32_t kDeepestIndentation = 32;

/// Makes a file name safe for a #line directive by replacing characters, since compilers disagree about
/// escapes there.
std::string without_escapes(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char c) { return c < ' ' || c > '~' || c == '"' || c == '\\'; }, '_');
  return name;
}

}  // namespace

void CodeWriter::locate(std::string_view file, uint32_t source_line) {
  if (file.empty() || source_line == 0) return;
  if (file != presumed_file_) {
    presumed_file_ = file;
    text_ += fmt::format("#line {} \"{}\"\n", source_line, without_escapes(presumed_file_));
  } else if (source_line != presumed_line_) {
    text_ += fmt::format("#line {}\n", source_line);
  }
  presumed_line_ = source_line;
}

void CodeWriter::open(std::string_view header) {
  line("{}{}{{", header, header.empty() ? "" : " ");
  ++depth_;
}

void CodeWriter::reopen(std::string_view header) {
  --depth_;
  open(fmt::format("}} {}", header));
}

void CodeWriter::close(std::string_view rest) {
  --depth_;
  line("}}{}", rest);
}

void CodeWriter::write(std::string_view line) {
  text_.append(size_t{2} * std::min(depth_, kDeepestIndentation), ' ');
  text_ += line;
  text_ += '\n';
  if (presumed_line_ != 0) ++presumed_line_;
}

}  // namespace lanework::text
