#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace lanework {

/// The whole text as a decimal number, if it is one that the type can hold.
template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace lanework
