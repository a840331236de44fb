// Peephole rules: constant folding, algebraic identities and strength reduction.
#pragma once

#include "ir/formula.h"
#include "ir/module.h"
#include "passes/emitter.h"
#include "passes/range_analysis.h"

namespace lanework::passes {

/// Returns a simpler value that equals the primitive's result bit for bit, or null. New instructions are
/// built with `emit`. A commutative primitive must already have any constant operand on the right.
ir::Value* simpler_form(const ir::Inst& inst, const RangeAnalysis& ranges, Emitter& emit);

}  // namespace lanework::passes
