// The passes, one file each. lower.cpp puts them in order.
#pragma once

#include <cstdint>

#include "ir/module.h"
#include "passes/gang.h"
#include "passes/precondition.h"

namespace lanework::passes {

// From the whole form to the lowered form.

/// Leaves one function, whose only Return is its last instruction.
void inline_calls(ir::Module& module);

/// Turns private variables into function variables, Switch into If, and workgroupUniformLoad into a load
/// between two barriers.
void lower_statements(ir::Module& module);

/// Keeps in memory the composite values that are too large to split into scalars, and constants indexed at
/// run time.
void spill_large_values(ir::Module& module);

/// How the variables that only the kernel sees are laid out.
enum class Layout : uint8_t {
  Wgsl,
  /// A structure of arrays: each member and component has a plane of its own, so that invocations which use
  /// neighbouring elements use neighbouring words.
  Planar,
};

/// Replaces pointers by places, with the bounds checks as ordinary arithmetic.
void lower_memory(ir::Module& module, Layout layout);

/// Splits composite values into scalars, and arithmetic into primitives.
void scalarize(ir::Module& module, uint32_t subgroup_size);

// Optimisations of the lowered form. Each tells whether it changed anything.

/// Turns function variables whose every access is at a constant place into SSA values.
bool promote_variables(ir::Module& module);

/// Folds constants and what ranges decide, shares equal values, and drops branches that are never taken.
bool simplify(ir::Module& module);

/// Turns small branches into selects, and early exits into plain branches where it can.
bool tidy_control_flow(ir::Module& module);

bool remove_dead_code(ir::Module& module);

struct Unrolling {
  uint32_t least_budget = 0;  ///< The instructions that any loop may become.
  /// Whether a variable that stays in memory costs so little that a long loop which seldom uses it stays
  /// rolled.
  bool is_memory_quick = false;
};

/// Unrolls loops that are short, or whose unrolling lets a variable be promoted.
bool unroll_loops(ir::Module& module, Unrolling policy);

/// Clears `needs_zeroing` where it can. Indices must still be unsigned.
void drop_needless_zeroing(ir::Module& module, uint32_t subgroup_size);

// For a GPU.

/// Makes the invocations zero workgroup memory together, before they start.
void zero_workgroup_memory(ir::Module& module);

// For a CPU.

/// Replaces the inexact primitives, ldexp and frexp by polynomials and bit arithmetic.
void expand_math(ir::Module& module);

/// Drops the bounds checks, and the tests and clamps for the edge of the problem, that a run of workgroups
/// can be shown to pass before it starts. Adds what must be shown to the precondition; tells if there were
/// any.
bool speculate(ir::Module& module, Precondition& precondition);

/// Requires more, so that patterned reads need no slow path: that what is divided on the way to an index is
/// far from wrapping round, and that lanes under a mask stay inside the buffer.
void speculate_on_patterns(ir::Module& module, Precondition& precondition);

/// Makes plain reads and writes of the atomic ones on workgroup memory, which one thread has to itself.
void drop_atomicity(ir::Module& module);

/// Runs `for (i = lane; i < n; i += step)` without a mask for as long as every invocation goes on.
bool split_off_tails(ir::Module& module);

/// Where a loop only computes, and carries more than the registers hold, runs it once for each group of
/// results.
void distribute_loops(ir::Module& module, uint32_t lanes, const VectorUnit& unit);

/// Renumbers the invocations as the plan says, and derives their ids from the new index. With `is_whole`, all
/// the workgroups that are merged are known to be in the dispatch.
void arrange_invocations(ir::Module& module, const GangPlan& plan, bool is_whole);

/// Rewrites indices as `(the invocation's own part) + (a part that all share) + constant`, each summed from
/// the outermost loop inwards. Little is then left to do for each lane in a loop.
void regroup_indices(ir::Module& module);

/// Moves integer arithmetic out of the loops that do not change it.
void hoist_invariants(ir::Module& module);

/// Makes four trips at a time in loops where each invocation walks along a row of its own, so that its reads
/// can be merged.
bool unroll_strided_loops(ir::Module& module, uint32_t lanes);

/// Interleaves the function variables of a gang's lanes, so that a uniform index is a unit stride.
void interleave_variables(ir::Module& module, uint32_t lanes);

/// Moves the constant terms of indices to their displacements, which leaves signed indices that neighbouring
/// accesses share. Of buffers, it takes only the accesses that need no check, unless told otherwise.
void split_displacements(ir::Module& module, bool even_if_checked = false);

/// Merges accesses to neighbouring scalars where the lanes are too far apart for each to be a vector access.
void merge_accesses(ir::Module& module, uint32_t lanes);

/// Reads each constant place in a read-only buffer once, at the start.
void hoist_constant_reads(ir::Module& module);

void fuse_multiply_add(ir::Module& module);

/// Where vectors are read, worked on alike in every component and written, spares them both transpositions.
void interleave_vectors(ir::Module& module, uint32_t lanes);

/// Leaves every construct that holds a barrier with control flow that is uniform across the workgroup.
void make_barriers_uniform(ir::Module& module);

}  // namespace lanework::passes
