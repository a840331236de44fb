#pragma once

#include <optional>

#include "ir/module.h"
#include "ir/options.h"
#include "passes/cpu/gang.h"
#include "passes/cpu/precondition.h"

namespace lanework::passes {

/// A kernel's code for a CPU. Workgroup and function variables are planar, indices are signed, workgroup
/// memory is left for the back end to zero, no primitive is inexact, and the only local input is
/// LocalInvocationIndex.
struct CpuVersion {
  ir::Module module;
  GangPlan plan;
};

struct CpuKernel {
  ir::Module original;  ///< Owns the names and types that the versions refer to.
  CpuVersion general;
  std::optional<CpuVersion> fast;  ///< For the workgroups that meet the precondition.
  Precondition precondition;
  VectorUnit unit;

  /// The version that most workgroups should run.
  const CpuVersion& usual() const { return fast ? *fast : general; }
};

CpuKernel lower_for_cpu(ir::Module module, const ir::CompileOptions& options, const VectorUnit& unit);

}  // namespace lanework::passes
