#pragma once

#include <cstdint>

#include "ir/module.h"

namespace lanework::passes {

/// How some invocations of a workgroup may miss a barrier that others reach.
enum class Skipping : uint8_t {
  Never,
  ByReturning,  ///< Only at a test, such as `if (id >= count) return;`, after which they do nothing at all.
  Anyhow,
};

/// Of a lowered module. It holds even for a kernel with a race.
Skipping how_barriers_are_skipped(const ir::Module& module);

}  // namespace lanework::passes
