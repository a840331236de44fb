#pragma once

#include <string>

#include "ir/module.h"

namespace lanework::wgsl::back {

/// Returns WGSL source for a module that `passes::lower_for_wgsl` has lowered.
std::string emit(ir::Module& module);

}  // namespace lanework::wgsl::back
