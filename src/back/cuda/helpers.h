// The helper types and functions that generated kernels use.
#pragma once

#include <string>
#include <string_view>

namespace lanework::cuda {

/// Returns the definitions of the helpers that the code refers to, directly or transitively.
std::string helpers_for(std::string_view code);

bool is_helper(std::string_view name);

}  // namespace lanework::cuda
