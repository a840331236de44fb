// Helpers for formatting messages.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lanework {

/// The known name that a misspelt one most likely means; empty if none is close.
std::string_view nearest_name(std::string_view name, const std::vector<std::string_view>& known);

/// Truncates a line to `most_columns` and replaces control characters, so that it is safe to print.
std::string printable(std::string_view line, size_t most_columns);

/// "1 element", "2 elements".
std::string counted(uint64_t count, std::string_view noun);

/// Formats names as 'a', 'b' and 'c', truncating a long list.
std::string quoted_list(const std::vector<std::string>& names);

/// The end of a message about a name that is not known: "did you mean 'a'?", or "the `plural` are 'a' and
/// 'b'".
std::string offer_choices(std::string_view name, const std::vector<std::string>& known,
                          std::string_view plural);

/// The `name` of each item.
template <typename Items>
std::vector<std::string> names_of(const Items& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) names.emplace_back(item.name);
  return names;
}

/// Compares texts without regard to the case of ASCII letters.
bool equal_but_for_case(std::string_view a, std::string_view b);

}  // namespace lanework
