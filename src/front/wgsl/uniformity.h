#pragma once

#include "front/wgsl/typed.h"

namespace lanework::wgsl {

/// WGSL's uniformity analysis: barriers, derivatives and subgroup operations must be reached by all their
/// invocations together. Throws what is an error, and adds the rest to the module's warnings.
void check_uniformity(typed::Module& module);

}  // namespace lanework::wgsl
