#pragma once

#include <cstdint>

#include "ir/module.h"
#include "ir/options.h"

namespace lanework::passes {

/// What the passes need to know of a processor.
struct VectorUnit {
  uint32_t lanes = 4;  ///< 32-bit lanes in a register.
  uint32_t registers = 16;
  bool has_fma = true;
};

/// How many neighbouring workgroups should become one, so that a row of x fills a register.
uint32_t choose_merge_factor(const ir::Module& module, const VectorUnit& unit);

/// How many consecutive invocations should run together. More than a register holds hides latency and shares
/// scalar work, for as long as their values still fit the registers.
uint32_t choose_lanes(const ir::Module& module, const ir::CompileOptions& options, const VectorUnit& unit);

}  // namespace lanework::passes
