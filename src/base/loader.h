#pragma once

#include <string>
#include <string_view>

namespace lanework {

/// Why `dlopen` or `dlsym` has just failed. If that was for want of memory it throws an Unavailable error
/// instead, so that nobody is told to install `what` when they have it.
std::string loader_failure(std::string_view what);

}  // namespace lanework
