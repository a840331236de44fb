// The vectoriser's cost model.
#pragma once

#include <cstdint>

#include "ir/module.h"
#include "passes/cpu/gang.h"

namespace lanework::passes {

struct GangCost {
  double cycles = 0;  ///< Per invocation. This is rough, and good only for comparing gangs.
  double size = 0;    ///< About how many instructions the code has.
};

/// Estimates the cost of a gang of `lanes` lanes. `arrange_invocations` must have run.
GangCost estimate(const ir::Module& module, uint32_t lanes, const VectorUnit& unit);

}  // namespace lanework::passes
