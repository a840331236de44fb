#include "back/cuda/names.h"

#include <algorithm>
#include <unordered_set>

#include "back/cuda/expression.h"
#include "back/cuda/helpers.h"
#include "back/text/namer.h"

namespace lanework::cuda {
namespace {

constexpr std::string_view kKeywords = R"(
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class
    co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype
    default delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline
    int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register
    reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch
    template this thread_local throw true try typedef typeid typename typeof union unsigned using virtual void
    volatile wchar_t while xor xor_eq)";

constexpr std::string_view kCudaNames = "blockDim blockIdx gridDim threadIdx uint3 warpSize";
constexpr std::string_view kLowerCaseMacros = "errno linux math_errhandling stderr stdin stdout unix";

/// A heuristic, since each version of CUDA, and each host compiler under nvcc, predefines different macros.
bool looks_like_a_macro(std::string_view name) {
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  const bool shouts = std::ranges::count_if(name, is_upper) > 2 && std::ranges::none_of(name, is_lower);
  return shouts || name.starts_with("cuda") || name.starts_with("NV_") || name.starts_with("M_");
}

}  // namespace

bool is_reserved(std::string_view name) {
  static const std::unordered_set<std::string_view> kWords = [] {
    std::unordered_set<std::string_view> words;
    for (const std::string_view list : {kKeywords, kCudaNames, kLowerCaseMacros}) {
      for (const std::string_view word : text::words_of(list)) words.insert(word);
    }
    return words;
  }();
  return kWords.contains(name) || looks_like_a_macro(name) || is_helper(name) ||
         is_called_by_expressions(name);
}

}  // namespace lanework::cuda
