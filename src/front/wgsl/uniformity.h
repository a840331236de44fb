#pragma once

#include "front/wgsl/typed.h"

namespace lanework::wgsl {

/// WGSL's uniformity analysis: barriers, derivatives and subgroup operations must be called in uniform
/// control flow. Throws diagnostics of error severity, and adds the others to the module's warnings.
void check_uniformity(typed::Module& module);

}  // namespace lanework::wgsl
