#pragma once

#include <cstdint>

#include "ir/module.h"

namespace lanework::passes {

/// How some invocations of a workgroup may miss a barrier that others reach.
enum class Skipping : uint8_t {
  Never,
  ByReturning,  ///< Only by an early return, such as `if (id >= count) return;`.
  Anyhow,
};

/// Analyses a lowered module. The answer holds even for a kernel with a data race.
Skipping how_barriers_are_skipped(const ir::Module& module);

}  // namespace lanework::passes
