#pragma once

#include <string_view>

namespace lanework::cuda {

/// Whether a variable of this name would clash with C++, with CUDA or with what a generated kernel uses.
bool is_reserved(std::string_view name);

}  // namespace lanework::cuda
