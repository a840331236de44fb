// What `coarsen_threads` and the choice of its factors both need.
#pragma once

#include <optional>

#include "ir/module.h"
#include "passes/dependence.h"

namespace lanework::passes {

/// The outcome that each guard needs for the kernel to go on.
using Guards = ir::SideTable<ir::Inst, std::optional<bool>>;

/// Finds the tests with which a kernel starts, such as `if id >= n { return; }`, and leaves the kernel as it
/// would be if they all passed. Each becomes an empty If in the outermost block.
///
/// No buffer is written before a guard, so an invocation that fails one may start again. If the kernel has
/// barriers or subgroup operations, all invocations of a workgroup agree on each guard.
Guards strip_guards(ir::Module& module);

constexpr Dependence::Causes kAlongX = 1;
constexpr Dependence::Causes kAlongY = 2;

/// Along which axes neighbouring workgroups differ. Each needs its own access to a writable buffer.
Dependence on_workgroup(const ir::Module& module);

}  // namespace lanework::passes
