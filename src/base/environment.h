// Settings from environment variables.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/fault.h"

namespace lanework {

/// Returns nothing if the variable is unset or empty.
std::optional<std::string> environment_variable(const char* name);

/// Returns the position of a variable's value among `words`, or nothing if it is unset or empty. Throws an
/// InvalidCall error for any other value.
std::optional<size_t> environment_choice(const char* name, const Names& words);

/// The same for an enum whose values are in the order of the words.
template <typename Enum>
Enum environment_choice(const char* name, const Names& words, Enum otherwise) {
  return static_cast<Enum>(environment_choice(name, words).value_or(static_cast<size_t>(otherwise)));
}

}  // namespace lanework
