#pragma once

#include <span>

#include "front/wgsl/typed.h"
#include "ir/program.h"

namespace lanework::wgsl {

/// Adds the given variables, in their order, and every function of a typed module to a kernel that shares its
/// types. The overrides must have been known, and the last function must be a compute entry point.
void lower(const typed::Module& from, std::span<const typed::Symbol* const> variables, ir::Purpose purpose,
           ir::Module& to);

}  // namespace lanework::wgsl
