#pragma once

#include <optional>
#include <string>

#include "back/cuda/launch.h"
#include "ir/module.h"
#include "ir/options.h"
#include "passes/gpu/lower.h"

namespace lanework::cuda {

/// Returns CUDA C++ for a module that `passes::lower_for_gpu` has lowered, and for its grouped form if it has
/// one. The code needs no header and no compiler option.
///
/// A block's threads are laid out along x. A kernel's parameters are:
///  - for each buffer, its address, a multiple of 16; then, if it ends in a run-time sized array, that
///    array's length as a u32. Buffers that the kernel only reads are `__restrict__`. A buffer in
///    `Launch::copied_slots` is followed by its contents, padded to 16 bytes, used if its address is null;
///  - the id of the launch's first block and the size of the whole dispatch in workgroups, each a uint3,
///    since a dispatch may be too large for one launch;
///  - those of `tensor_maps_of`. Only a variant for aligned arguments has any.
std::string emit(const ir::Module& module, const std::optional<passes::GroupedKernel>& grouped,
                 const ir::CompileOptions& options);

/// The names of the kernels that `emit` defines.
std::string kernel_name(const ir::Module& module);
std::string grouped_kernel_name(const ir::Module& module);

Launch launch_of(const ir::Module& module);
Launch launch_of(const passes::GroupedKernel& kernel);

}  // namespace lanework::cuda
