#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lanework {

/// 'a', 'b' and 'c'; a long list is cut short.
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

}  // namespace lanework
