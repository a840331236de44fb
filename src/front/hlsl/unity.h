// What Unity adds to HLSL in a .compute file.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "front/hlsl/lexer.h"

namespace lanework::hlsl {

using Defines = std::map<std::string, std::string>;

/// A file's text, and its offset in the whole source.
struct PlacedText {
  std::string_view text;
  uint32_t begin = 0;
};

/// The kernels that `#pragma kernel` names with one set of macros.
struct KernelGroup {
  Defines defines;
  std::vector<std::string_view> kernels;
};

/// Reads the pragmas of files, whatever conditionals they stand in, as Unity does. There is always a
/// group, and each has the macros that are `given`, and the first of each `#pragma multi_compile` that has
/// none of them.
std::vector<KernelGroup> kernel_groups(const std::vector<PlacedText>& files, const Defines& given,
                                       Spellings& spellings);

/// The macros that Unity defines for Direct3D, where `half` and `fixed` are `float`.
Defines unity_macros();

}  // namespace lanework::hlsl
