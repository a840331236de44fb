#pragma once

#include <string>
#include <string_view>

namespace lanework {

/// Returns why `dlopen` or `dlsym` has just failed. If memory ran out it throws an Unavailable error instead,
/// so that the user is not told to install `what` when it is already installed.
std::string loader_failure(std::string_view what);

}  // namespace lanework
