// The passes that only a GPU needs, one file each. lower.cpp puts them in order.
#pragma once

#include <array>
#include <cstdint>

#include "ir/module.h"
#include "passes/vectorize_accesses.h"

namespace lanework::passes {

constexpr uint32_t kWarp = 32;

/// Turns small branches that read buffers into straight code whose accesses are conditional, so that one read
/// need not wait for another.
bool predicate_accesses(ir::Module& module);

/// Leaves gaps in workgroup variables whose accesses would conflict in the memory's banks.
bool pad_tiles(ir::Module& module);

/// Puts before each innermost counted loop one that does several trips at a time, with the bounds checked
/// once beforehand. The original finishes what that leaves.
void batch_trips(ir::Module& module);

/// Reads four scalars in place of three, for which the hardware has no instruction.
void pad_vectors_of_three(ir::Module& module);

/// Has `vectorize_accesses` make accesses of up to 16 bytes, where their alignment is known.
std::unique_ptr<AccessPolicy> gpu_access_policy(const ir::Module& module);

/// How workgroups that share nothing are put side by side in a block, each invocation in a thread of its own.
struct Packing {
  uint32_t workgroups = 1;  ///< Neighbours along x.
  bool interleaves =
      false;           ///< Whether a warp runs across the workgroups, and not through one after another.
  uint32_t parts = 1;  ///< Among how many neighbouring blocks the invocations are divided, by rows.
};

/// How many neighbouring workgroups, along x and y, each thread does its invocation of. Powers of two.
using Coarsening = std::array<uint32_t, 2>;

/// Makes a workgroup of the module stand for a block. Workgroups past the dispatch, along x or y, do nothing.
void pack_workgroups(ir::Module& module, const Packing& packing);

/// Runs neighbouring workgroups in step in the same threads, and does only once what they have in common.
void coarsen_threads(ir::Module& module, Coarsening coarsening);

/// Whether it is safe, and could be useful, to run a kernel's workgroups in step with each other.
bool may_group_workgroups(const ir::Module& module);
Packing choose_packing(const ir::Module& module);
Coarsening choose_coarsening(const ir::Module& plain, const ir::Module& packed);

/// Makes the invocations zero workgroup memory together, before they start.
void zero_workgroup_memory(ir::Module& module);

}  // namespace lanework::passes
