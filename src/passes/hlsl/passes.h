// What the IR allows or promises and HLSL does not, one file a pass. lower.cpp puts them in order.
#pragma once

#include "ir/module.h"

namespace lanework::passes {

/// Removes each pointer parameter through which nothing is read or written.
void drop_unused_pointers(ir::Module& module);

/// Rewrites subgroup operations in terms of HLSL's wave and quad intrinsics.
void match_waves(ir::Module& module);

/// Rewrites inputs in terms of HLSL's semantics and intrinsics. The number of workgroups becomes one more
/// uniform buffer, at binding 0 of the group after the last.
void compute_inputs(ir::Module& module);

/// Starts the entry point by zeroing workgroup memory, behind a barrier.
void zero_groupshared(ir::Module& module);

/// Guards each access that is not proven in bounds. Any access to a buffer, and a guarded access to another
/// module-scope variable, becomes a call to a function that is named after its access path.
void check_bounds(ir::Module& module);

/// Leaves no pointer into a buffer. These operations then have the buffer as their first operand:
///   Read (byte offset)       a scalar or vector; of a uniform buffer, the vec4<u32> with that index
///   Write (byte offset, scalar or vector)
///   an atomic (byte offset, values), on u32 or u64
///   ArrayLength              the size in bytes
void address_by_bytes(ir::Module& module);

/// Rewrites atomics as Interlocked functions. These have no result; if the old value is used, a last operand
/// points to where it goes.
void match_interlocked(ir::Module& module);

/// Does signed arithmetic that may overflow in the unsigned type, and masks shift counts.
void wrap_integers(ir::Module& module);

/// Replaces the arithmetic that HLSL lacks, or leaves undefined for some operands, as a rule by small
/// functions.
void replace_builtins(ir::Module& module);

}  // namespace lanework::passes
