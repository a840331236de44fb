#pragma once

#include "ir/module.h"

namespace lanework::passes {

/// Leaves a module in the whole form, with nothing in it that HLSL cannot say or gives another meaning. It is
/// fit only for printing; hlsl/passes.h says which operations then have other operands.
void lower_for_hlsl(ir::Module& module);

}  // namespace lanework::passes
