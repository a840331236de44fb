#pragma once

#include <cstdint>

#include "ir/module.h"
#include "passes/cpu/gang.h"

namespace lanework::passes {

struct GangCost {
  double cycles = 0;  ///< For each invocation. Rough, and good only for comparing gangs.
  double size = 0;    ///< About how many instructions the code has.
};

/// The invocations must have been arranged.
GangCost estimate(const ir::Module& module, uint32_t lanes, const VectorUnit& unit);

}  // namespace lanework::passes
