#pragma once

#include "ir/formula.h"
#include "ir/module.h"
#include "passes/emitter.h"
#include "passes/facts.h"

namespace lanework::passes {

/// A simpler value that equals a primitive's result, bit for bit, or null. It builds what it needs with
/// `emit`. Constant operands of a commutative primitive must already be on the right.
ir::Value* simpler_form(const ir::Inst& inst, const Facts& facts, Emitter& emit);

}  // namespace lanework::passes
