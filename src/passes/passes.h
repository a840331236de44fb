// The passes that both compiled devices use, one file each. pipeline.cpp puts them in order.
#pragma once

#include <cstdint>

#include "ir/module.h"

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

/// Replaces the conversions of bf16 and the 8-bit floats by integer arithmetic, so that back ends only move
/// them.
void expand_narrow_floats(ir::Module& module);

// Optimisations of the lowered form. Those that give a bool tell whether they changed anything.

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

/// Clears `needs_zeroing` where it can.
void drop_needless_zeroing(ir::Module& module, uint32_t subgroup_size);

/// Leaves every construct that holds a barrier with control flow that is uniform across the workgroup.
void make_barriers_uniform(ir::Module& module);

/// Moves the constant terms of indices to their displacements, which leaves signed indices that neighbouring
/// accesses share. Of buffers, it takes only the accesses that need no check, unless told otherwise.
void split_displacements(ir::Module& module, bool even_if_checked = false);

/// Reads each constant place in a read-only buffer once, at the start.
void hoist_constant_reads(ir::Module& module);

}  // namespace lanework::passes
