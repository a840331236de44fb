#pragma once

#include <fmt/format.h>

#include <utility>

#include "lanework/error.h"

namespace lanework::host {

/// Throws an InvalidCall error with a formatted message.
template <typename... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Error(Error::Kind::InvalidCall, fmt::format(format, std::forward<Arguments>(arguments)...));
}

}  // namespace lanework::host
