// Where a branch has shown that a register equals a constant, the assembler of NVRTC 12.2 to 13.0 folds `~x |
// c` as `x | c`. Sums such as `n - (x % 4 + 1)` compile to that form, so we look for it in the PTX rather
// than the source. The bug does not occur without optimisation, or in NVRTC 13.5.
#pragma once

#include <string_view>

namespace lanework::cuda {

/// Whether the assembler of a CUDA release, in NVRTC or in the driver, may have the bug.
constexpr bool loses_complements(int major, int minor) { return 100 * major + minor < 1305; }

/// Whether some register is tested for equality, and its complement goes into a bitwise operation.
bool may_lose_a_complement(std::string_view ptx);

}  // namespace lanework::cuda
