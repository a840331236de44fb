#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace lanework {

/// The whole text as a number, if it is one that the type can hold. It is decimal unless a base is given.
template <typename Number, typename... Base>
std::optional<Number> parse_number(std::string_view text, Base... base) {
  Number number{};
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number, base...);
  if (error != std::errc() || stop != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace lanework
