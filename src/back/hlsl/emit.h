#pragma once

#include <string>

#include "ir/module.h"

namespace lanework::hlsl::back {

/// Returns HLSL source for a module that `passes::lower_for_hlsl` has lowered.
std::string emit(ir::Module& module);

}  // namespace lanework::hlsl::back
