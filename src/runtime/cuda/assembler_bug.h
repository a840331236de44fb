// Where a branch has shown that a register equals a constant, the assembler of NVRTC 12.2 to 13.0 folds `~x |
// c` as `x | c`. Sums such as `n - (x % 4 + 1)` become that form, so it is looked for in the PTX, not in the
// source. The assembler is right when it does not optimise, and in NVRTC 13.5.
#pragma once

#include <string_view>

namespace lanework::cuda {

/// Of the assembler of a CUDA release, in NVRTC or in the driver.
constexpr bool loses_complements(int major, int minor) { return 100 * major + minor < 1305; }

/// Whether some register is tested for equality, and its complement goes into a bitwise operation.
bool may_lose_a_complement(std::string_view ptx);

}  // namespace lanework::cuda
