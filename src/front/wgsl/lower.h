#pragma once

#include <span>

#include "front/wgsl/typed.h"
#include "ir/program.h"

namespace lanework::wgsl {

/// Lowers `variables`, in the order given, and every function of `from` into `to`. The modules must share a
/// type table, `from` must have been resolved with known overrides, and its last function must be a compute
/// entry point.
void lower(const typed::Module& from, std::span<const typed::Symbol* const> variables, ir::Purpose purpose,
           ir::Module& to);

}  // namespace lanework::wgsl
