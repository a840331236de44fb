#pragma once

#include <string>

#include "ir/module.h"

namespace lanework::hlsl::back {

/// The source of a module that has been through `passes::lower_for_hlsl`.
std::string emit(ir::Module& module);

}  // namespace lanework::hlsl::back
