#pragma once

#include "front/wgsl/typed.h"

namespace lanework::wgsl {

/// WGSL's alias analysis. Throws at a call whose callee can reach one variable in two ways (two pointer
/// arguments, or a pointer argument and the variable's name) and writes through either.
void check_aliasing(const typed::Module& module);

}  // namespace lanework::wgsl
