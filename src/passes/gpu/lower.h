#pragma once

#include <optional>

#include "ir/module.h"
#include "ir/options.h"
#include "passes/gpu/passes.h"
#include "passes/tile/passes.h"

namespace lanework::passes {

/// A kernel whose blocks each run several workgroups. Its own workgroup size and ids are those of a block.
struct GroupedKernel {
  ir::Module module;
  Packing packing;
  Coarsening coarsening;
};

/// Brings a module from the whole form to the lowered one, and optimises it for a GPU. What is left:
///  - one function, whose only Return is its last instruction, with If, Loop and Scope but no Switch;
///  - scalar values, and primitives on them;
///  - Read and Write of 1 to 4 scalars, Clear, atomics and ArrayLength, all by place and in WGSL's layouts.
///    No bool is in memory. An access is aligned to its size rounded up to a power of two;
///  - barriers, fences, and subgroup operations on scalars, of which only subgroupShuffle names a lane;
///  - the operations of the tensor cores, if the target has them;
///  - the inputs LocalInvocationId, WorkgroupId and NumWorkgroups by axis, and LocalInvocationIndex;
///  - buffers, and function, workgroup and constant variables. Instructions zero the workgroup's.
/// Returns the grouped kernel for large dispatches, if there is one. That borrows its types from the module.
std::optional<GroupedKernel> lower_for_gpu(ir::Module& module, const ir::CompileOptions& options,
                                           const TileTarget& target = kTilesOnGpu);

/// What a GPU offers to tile kernels.
struct GpuModel {
  int capability = 0;  ///< Such as 90 for 9.0.
  uint64_t shared_bytes = 0;
};

/// Tensor cores are left unused in strict mode. LANEWORK_TENSOR_CORES limits those of a GPU, and chooses them
/// if there is none.
TileTarget tiles_on_gpu(const std::optional<GpuModel>& gpu, const ir::CompileOptions& options);

}  // namespace lanework::passes
