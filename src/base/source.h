#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lanework {

/// The bytes [begin, end) of a source. The default span points nowhere.
struct Span {
  uint32_t begin = 0;
  uint32_t end = 0;

  bool known() const { return end != 0; }
};

/// Counted from 1; the column is in code points.
struct Position {
  uint32_t line = 1;
  uint32_t column = 1;
};

inline bool starts_code_point(char byte) { return (byte & 0xC0) != 0x80; }

/// A kernel's UTF-8 text, and the name that messages call it by.
class Source {
 public:
  Source(std::string name, std::string text);

  const std::string& name() const { return name_; }
  std::string_view text() const { return text_; }
  std::string_view text(Span span) const { return text().substr(span.begin, span.end - span.begin); }

  uint32_t line_of(uint32_t offset) const;
  Position position(uint32_t offset) const;
  uint32_t line_count() const { return static_cast<uint32_t>(lines_.size()); }
  /// A line without its line break.
  Span line(uint32_t number) const { return lines_[number - 1]; }

 private:
  std::string name_;
  std::string text_;
  std::vector<Span> lines_;
};

}  // namespace lanework
