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

/// Where an array variable is given a constant and never written again, reads the constant instead, so that
/// no invocation fills a copy of its own.
void fold_constant_variables(ir::Module& module);

/// Moves to memory the composite values that are too large to split into scalars, and the constants that are
/// indexed at run time.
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

/// Turns the reads and writes of coherent buffers into relaxed atomics. Those narrower than a word have none.
void make_coherent_accesses_atomic(ir::Module& module);

/// Splits composite values into scalars, and arithmetic into primitives.
void scalarize(ir::Module& module, uint32_t subgroup_size);

/// Replaces the conversions of bf16 and the 8-bit floats by integer arithmetic, so that back ends only move
/// them.
void expand_narrow_floats(ir::Module& module);

// Optimisations of the lowered form. Those that give a bool tell whether they changed anything.

/// Promotes function variables that are only accessed at constant addresses to SSA values (mem2reg).
bool promote_variables(ir::Module& module);

/// Folds constants and comparisons that ranges decide, numbers values (CSE), and drops branches that are
/// never taken.
bool simplify(ir::Module& module);

/// If-converts small branches to selects, and turns early exits into plain branches where it can.
bool tidy_control_flow(ir::Module& module);

bool remove_dead_code(ir::Module& module);

struct Unrolling {
  uint32_t least_budget = 0;  ///< The instructions that any loop may become.
  /// Whether a variable in memory is cheap. If so, a long loop that rarely uses one is not unrolled just to
  /// promote it.
  bool is_memory_quick = false;
};

/// Unrolls loops that are short, or whose unrolling lets a variable be promoted.
bool unroll_loops(ir::Module& module, Unrolling policy);

/// Clears `needs_zeroing` on each workgroup variable that is provably written before it is read.
void drop_needless_zeroing(ir::Module& module, uint32_t subgroup_size);

/// Rewrites each construct that holds a barrier so that its control flow is uniform across the workgroup.
void make_barriers_uniform(ir::Module& module);

/// Moves the constant term of each index into the displacement, so that neighbouring accesses share one
/// (signed) index. Buffer accesses that still have a bounds check are left alone, unless `even_if_checked` is
/// set.
void split_displacements(ir::Module& module, bool even_if_checked = false);

/// Loads each constant address of a read-only buffer once, at the start of the kernel.
void hoist_constant_reads(ir::Module& module);

}  // namespace lanework::passes
