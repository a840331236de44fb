#pragma once

#include "front/wgsl/typed.h"

namespace lanework::wgsl {

/// Throws at a call that lets a function reach one variable by two names, if it writes through either.
void check_aliasing(const typed::Module& module);

}  // namespace lanework::wgsl
