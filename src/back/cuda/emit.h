#pragma once

#include <cstdint>
#include <string>

#include "ir/module.h"
#include "ir/options.h"

namespace lanework::cuda {

/// CUDA C++ for a module that `passes::lower_for_gpu` has lowered. It includes no header and needs no option.
///
/// A block is a workgroup, laid out along x. The kernel's parameters are:
///  - for each buffer, its address, a multiple of 16; then, if it ends in a run-time sized array, that
///  array's
///    length as a u32. Those that the kernel only reads are `__restrict__`;
///  - the id of the launch's first workgroup and the size of the whole dispatch, each a uint3, since a
///  dispatch
///    may be too large for one launch.
std::string emit(const ir::Module& module, const ir::CompileOptions& options);

/// The name of the kernel that `emit` defines.
std::string kernel_name(const ir::Module& module);

/// The dynamic shared memory that a launch of that kernel must ask for.
uint32_t dynamic_shared_bytes(const ir::Module& module);

}  // namespace lanework::cuda
