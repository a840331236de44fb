#pragma once

#include "ir/textures.h"

namespace lanework::passes {

/// Leaves a module in the whole form, with nothing in it that WGSL cannot say. It is fit only for printing.
void lower_for_wgsl(ir::Module& module, const ir::Handles& handles = {}, bool is_from_hlsl = false);

}  // namespace lanework::passes
