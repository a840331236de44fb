#pragma once

#include <cstdint>
#include <string_view>

namespace lanework {

struct CodePoint {
  char32_t value = 0;
  uint32_t length = 0;  ///< In bytes; 0 for invalid UTF-8.
};

/// The first code point of a text that is not empty.
CodePoint decode(std::string_view text);

constexpr bool is_line_break(char32_t c) {
  return (c >= '\n' && c <= '\r') || c == 0x85 || c == 0x2028 || c == 0x2029;
}
constexpr bool is_blank(char32_t c) {
  return c == ' ' || c == '\t' || is_line_break(c) || c == 0x200e || c == 0x200f;
}

/// XID_Start or the underscore.
bool starts_name(char32_t c);
/// XID_Continue.
bool continues_name(char32_t c);

}  // namespace lanework
