#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace lanework {

/// Parses all of `text` as a number, in decimal by default. Returns nullopt if it is invalid or out of range.
template <typename Number, typename... Base>
std::optional<Number> parse_number(std::string_view text, Base... base) {
  Number number{};
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number, base...);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace lanework
