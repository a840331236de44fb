#pragma once

#include "passes/tile/contiguity.h"

namespace lanework::passes {

/// How a block's tiles are spread over a workgroup.
struct WorkgroupShape {
  uint32_t invocations = 1;
  bool has_runs = false;  ///< Whether an invocation holds whole runs of a large tile.
};

WorkgroupShape choose_workgroup_shape(const ir::Module& module, const TileTarget& target,
                                      const Contiguity& contiguity);

}  // namespace lanework::passes
