// The passes that only a GPU needs, one file each. lower.cpp puts them in order.
#pragma once

#include <array>
#include <cstdint>

#include "ir/module.h"
#include "passes/vectorize_accesses.h"

namespace lanework::passes {

constexpr uint32_t kWarp = 32;

/// Replaces the operations of the tensor cores by ordinary ones, so that the checker can run them.
void emulate_tensor_cores(ir::Module& module);

/// If-converts small branches that read buffers, with predicated accesses, so that their loads can overlap.
bool predicate_accesses(ir::Module& module);

/// Pads workgroup variables whose accesses would have bank conflicts.
bool pad_tiles(ir::Module& module);

/// What to expect of a loop's own tests of an increasing index against a limit. A tile kernel's masks fail
/// only in the last trip.
enum class Masks : uint8_t { Unknown, FailLast };

/// Puts an unrolled copy before each innermost counted loop, with its bounds checks hoisted out. The original
/// loop runs the remaining iterations.
void batch_trips(ir::Module& module, Masks masks = Masks::Unknown);

/// Reads four scalars in place of three, since the hardware has no three-wide load.
void pad_vectors_of_three(ir::Module& module);

/// The policy for `vectorize_accesses`: merge into accesses of up to 16 bytes, where their alignment is
/// known.
std::unique_ptr<AccessPolicy> gpu_access_policy(const ir::Module& module);

/// How several workgroups whose invocations do not cooperate share one block, with a thread for each
/// invocation.
struct Packing {
  uint32_t workgroups = 1;  ///< Neighbours along x.
  bool interleaves =
      false;           ///< Whether a warp runs across the workgroups, and not through one after another.
  uint32_t parts = 1;  ///< Among how many neighbouring blocks the invocations are divided, by rows.
};

/// The number of neighbouring workgroups, along x and y, whose invocation each thread runs. Both are powers
/// of two.
using Coarsening = std::array<uint32_t, 2>;

/// Makes the module's workgroup a block of packed workgroups. Those past the end of the dispatch, along x or
/// y, do nothing.
void pack_workgroups(ir::Module& module, const Packing& packing);

/// Thread coarsening: runs neighbouring workgroups in lockstep in the same threads, and computes what they
/// have in common once. `may_group_workgroups` must hold, and no barrier may be skipped.
void coarsen_threads(ir::Module& module, Coarsening coarsening);

/// Whether it is safe, and could be useful, to run a kernel's workgroups in lockstep.
bool may_group_workgroups(const ir::Module& module);
Packing choose_packing(const ir::Module& module);
Coarsening choose_coarsening(const ir::Module& plain, const ir::Module& packed);

/// Makes the invocations zero workgroup memory together, before they start.
void zero_workgroup_memory(ir::Module& module);

}  // namespace lanework::passes
