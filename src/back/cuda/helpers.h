// The types and functions that generated kernels stand on.
#pragma once

#include <string>
#include <string_view>

namespace lanework::cuda {

/// The definitions of the helpers that the code names, and of those that they name.
std::string helpers_for(std::string_view code);

bool is_helper(std::string_view name);

}  // namespace lanework::cuda
