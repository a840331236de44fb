#pragma once

#include <string_view>

#include "ir/module.h"

namespace lanework::ir {

/// Throws an internal error that blames `maker` unless the module is well formed.
void verify(const Module& module, std::string_view maker);

}  // namespace lanework::ir
