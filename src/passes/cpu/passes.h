// The passes for a CPU. lower.cpp puts them in order.
#pragma once

#include <cstdint>

#include "ir/module.h"
#include "passes/cpu/gang.h"
#include "passes/cpu/precondition.h"
#include "passes/vectorize_accesses.h"

namespace lanework::passes {

/// Replaces ldexp, frexp and the inexact primitives on f32 by polynomials and bit arithmetic.
void expand_math(ir::Module& module);

/// Drops the bounds checks, and the tests and clamps for the edge of the problem, that a run of workgroups
/// can be shown to pass before it starts. Adds what must be shown to the precondition; tells if there were
/// any.
bool speculate(ir::Module& module, Precondition& precondition);

/// Where an unchecked word of a read-only buffer is read only to pick the half that an address names, reads
/// that half.
bool narrow_reads(ir::Module& module, Precondition& precondition);

/// Where halves are read together only for their bits, reads words, at any even address.
void read_pairs_as_words(ir::Module& module);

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

/// Takes apart accesses to the short vectors in a struct, so that they can be grouped afresh with the members
/// beside them.
void split_short_vectors(ir::Module& module, uint32_t lanes);

/// Has `vectorize_accesses` merge accesses whose lanes are too far apart for each to be a vector access.
std::unique_ptr<AccessPolicy> cpu_access_policy(const ir::Module& module, uint32_t lanes);

void fuse_multiply_add(ir::Module& module);

/// Where vectors are read, worked on alike in every component and written, spares them both transpositions.
void interleave_vectors(ir::Module& module, uint32_t lanes);

}  // namespace lanework::passes
