#include "back/cuda/names.h"

#include <algorithm>

#include "back/cuda/expression.h"
#include "back/cuda/helpers.h"
#include "back/text/namer.h"

namespace lanework::cuda {
namespace {

constexpr std::string_view kCudaNames = "blockDim blockIdx gridDim threadIdx uint3 warpSize";

/// A heuristic, since each version of CUDA, and each host compiler under nvcc, predefines different macros.
bool looks_like_a_macro(std::string_view name) {
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  const bool shouts = std::ranges::count_if(name, is_upper) > 2 && std::ranges::none_of(name, is_lower);
  return shouts || name.starts_with("cuda") || name.starts_with("NV_") || name.starts_with("M_");
}

}  // namespace

bool is_reserved(std::string_view name) {
  static const text::Words kWords = text::set_of(kCudaNames);
  return text::is_reserved_in_c(name) || kWords.contains(name) || looks_like_a_macro(name) ||
         is_helper(name) || is_called_by_expressions(name);
}

}  // namespace lanework::cuda
