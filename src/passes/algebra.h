#pragma once

#include "ir/formula.h"
#include "ir/module.h"
#include "passes/emitter.h"
#include "passes/range_analysis.h"

namespace lanework::passes {

/// A simpler value that equals a primitive's result, bit for bit, or null. It builds what it needs with
/// `emit`. Constant operands of a commutative primitive must already be on the right.
ir::Value* simpler_form(const ir::Inst& inst, const RangeAnalysis& ranges, Emitter& emit);

}  // namespace lanework::passes
