#pragma once

#include <string>

#include "ir/module.h"

namespace lanework::wgsl::back {

/// The source of a module that has been through `passes::lower_for_wgsl`.
std::string emit(ir::Module& module);

}  // namespace lanework::wgsl::back
