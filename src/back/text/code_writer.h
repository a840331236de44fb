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
  /// `header {`, and one more level of indentation.
  void open(std::string_view header = {});
  /// `} header {`
  void reopen(std::string_view header);
  /// `}`, and what follows it on the line.
  void close(std::string_view rest = {});

  const std::string& text() const { return text_; }

 private:
  void write(std::string_view line);

  std::string presumed_file_;
  std::string text_;
  uint32_t depth_ = 0;
  uint32_t presumed_line_ = 0;  ///< What a compiler takes the next line for; 0 before the first directive.
};

}  // namespace lanework::text
