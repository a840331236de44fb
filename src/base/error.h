#pragma once

#include <string_view>

#include "lanework/error.h"

namespace lanework {

/// Throws an Internal error: a bug in lanework rather than in the user's input.
[[noreturn]] void internal_error(std::string_view what, const char* file = __builtin_FILE(),
                                 int line = __builtin_LINE());

/// An assertion that stays on in release builds and throws rather than aborts.
inline void ensure(bool holds, std::string_view what, const char* file = __builtin_FILE(),
                   int line = __builtin_LINE()) {
  if (!holds) internal_error(what, file, line);
}

}  // namespace lanework
