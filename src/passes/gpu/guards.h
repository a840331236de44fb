// Analyses that `coarsen_threads` and its cost model share.
#pragma once

#include <optional>

#include "ir/module.h"
#include "passes/dependence.h"

namespace lanework::passes {

/// For each guard, the value that its condition must have for the kernel to continue.
using Guards = ir::SideTable<ir::Inst, std::optional<bool>>;

/// Finds the *guards*: the early-exit tests at the start of a kernel, such as `if id >= n { return; }`.
/// Rewrites the kernel as if they all passed, leaving an empty If in the outermost block to mark each one.
///
/// No buffer is written before a guard, so an invocation that fails one can safely restart. If the kernel has
/// barriers or subgroup operations, every guard is uniform across the workgroup.
Guards strip_guards(ir::Module& module);

constexpr Dependence::Causes kAlongX = 1;
constexpr Dependence::Causes kAlongY = 2;

/// Finds which of the workgroup id's x and y axes each value depends on. An access to a writable buffer
/// depends on both, since each workgroup must perform its own.
Dependence on_workgroup(const ir::Module& module);

}  // namespace lanework::passes
