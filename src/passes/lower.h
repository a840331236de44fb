#pragma once

#include "ir/module.h"
#include "ir/options.h"
#include "passes/gang.h"

namespace lanework::passes {

/// Brings a module from the whole form to the lowered one, and optimises it for a GPU. What is left:
///  - one function, whose only Return is its last instruction, with If, Loop and Scope but no Switch;
///  - scalar values, and primitives on them;
///  - Read and Write of 1 to 4 scalars, Clear, atomics and ArrayLength, all by place and in WGSL's layouts.
///    No bool is in memory. An access is aligned to its size rounded up to a power of two;
///  - barriers, and subgroup operations on scalars, of which only subgroupShuffle names a lane;
///  - the inputs LocalInvocationId, WorkgroupId and NumWorkgroups by axis, and LocalInvocationIndex;
///  - buffers, and function, workgroup and constant variables. Instructions zero the workgroup's.
void lower_for_gpu(ir::Module& module, const ir::CompileOptions& options);

/// How the invocations of a kernel are put on a CPU.
struct GangPlan {
  uint32_t lanes = 1;
  uint32_t merged_workgroups = 1;  ///< How many of the source's workgroups along x make one of the module's.
  bool is_cut = false;             ///< Whether gangs must wait for each other at barriers.
};

/// The same for a CPU. Workgroup and function variables are planar and take signed indices, workgroup memory
/// is left for the back end to zero, no primitive is inexact, and the only local input is
/// LocalInvocationIndex.
GangPlan lower_for_cpu(ir::Module& module, const ir::CompileOptions& options, const VectorUnit& unit);

}  // namespace lanework::passes
