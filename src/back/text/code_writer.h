#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace lanework::text {

/// Collects indented lines of code, with the `#line` directives that tie them to their source.
class CodeWriter {
 public:
  /// Attributes the next line to a line of a file.
  void locate(std::string_view file, uint32_t source_line);

  template <typename... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    write(fmt::format(format, std::forward<Args>(args)...));
  }
  /// Writes `header {` and indents.
  void open(std::string_view header = {});
  /// Writes `} header {`.
  void reopen(std::string_view header);
  /// Unindents, and writes `}` followed by `rest`.
  void close(std::string_view rest = {});

  const std::string& text() const { return text_; }

 private:
  void write(std::string_view line);

  std::string presumed_file_;
  std::string text_;
  uint32_t depth_ = 0;
  /// The line number that a compiler will give the next line; 0 before any #line.
  uint32_t presumed_line_ = 0;
};

}  // namespace lanework::text
