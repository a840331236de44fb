#pragma once

#include <cstdint>

namespace lanework::ir {

/// The options that affect a kernel's generated code.
struct CompileOptions {
  bool strict = false;          ///< Forbids fusing a multiply with an add.
  uint32_t subgroup_size = 32;  ///< A power of two from 4 to 128; on cuda, 32.
  uint32_t lanes = 0;           ///< Invocations in a gang on cpu; 0 lets the compiler choose.
};

}  // namespace lanework::ir
