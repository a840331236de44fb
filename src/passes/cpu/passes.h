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

/// Makes a `read_write` buffer read-only if the kernel only reads it. Some programs declare every buffer so.
bool freeze_buffers(ir::Module& module);

/// Does f16 arithmetic in f32, and rounds only what is stored, converted, compared or carried round a loop.
/// Variables whose f16s are read only for arithmetic then hold them as f32s.
bool widen_halves(ir::Module& module);

/// Computes the induction variables that move in step with a loop's counter from that counter. They then have
/// its range, and one that differs by lane is an invariant plus a uniform value.
bool derive_induction_variables(ir::Module& module);

/// Where every lane shuffles in what one lane has read, they read it themselves, which is a broadcast.
bool forward_shuffled_reads(ir::Module& module, uint32_t subgroup_size);

/// Gives each component of a kernel's 4-vectors a lane of its own, so that they stay in the order of memory,
/// and a scalar that a row of invocations shares fills whole registers. It is for kernels with a workgroup
/// array of vectors.
void spread_components(ir::Module& module);
bool can_spread_components(const ir::Module& module);

/// Stores a workgroup array by columns, if its lanes mostly access it at one stride.
bool transpose_arrays(ir::Module& module, uint32_t lanes);

/// Looks up in a table each float that follows from four bits, as a quantised weight does. That is one
/// instruction if a register holds 16 lanes.
bool tabulate_nibbles(ir::Module& module, uint32_t lanes);

/// Moves each read of a uniform float down to its first use. LLVM broadcasts it where it is read, so a batch
/// of such reads would take a vector register each.
void sink_reads(ir::Module& module, uint32_t lanes);

enum class Tests : uint8_t { All, BoundsChecks };

/// Drops the bounds checks, edge tests and clamps whose outcome can be checked before a run of workgroups
/// starts, and adds those checks to the precondition. Returns whether there were any.
bool speculate(ir::Module& module, Precondition& precondition, Tests tests = Tests::All);

/// Where an unchecked word of a read-only buffer is loaded only to select the 16-bit half that an address
/// names, loads that half instead. Likewise for the unaligned word that two such words are shifted into.
bool narrow_reads(ir::Module& module, Precondition& precondition);

/// Where a pair of 16-bit scalars is read only for its bits, reads one word, which need only be 2-byte
/// aligned.
void read_pairs_as_words(ir::Module& module);

/// Adds to the precondition what spares patterned reads their slow path: that the dividends in an index do
/// not wrap, and that masked-off lanes would also be inside the buffer.
void speculate_on_patterns(ir::Module& module, Precondition& precondition);

/// Turns atomic loads and stores of workgroup memory into plain ones, since one thread runs the whole
/// workgroup.
void drop_atomicity(ir::Module& module);

/// Loop peeling: runs `for (i = lane; i < n; i += step)` without a mask while every invocation continues, and
/// leaves the last iterations to the original loop.
bool split_off_tails(ir::Module& module);

/// Loop fission: where a loop has no side effects and carries more values than the registers hold, runs it
/// once for each group of results.
void distribute_loops(ir::Module& module, uint32_t lanes, const VectorUnit& unit);

/// Renumbers the invocations as the plan says, and derives their ids from the new index. `is_whole` promises
/// that all the merged workgroups are inside the dispatch.
void arrange_invocations(ir::Module& module, const GangPlan& plan, bool is_whole);

/// Where an index multiplies coordinates back together, as in `i / 56 % 56 * 56 + i % 56`, takes it from the
/// number that they were cut from.
bool recombine_indices(ir::Module& module);

/// If-converts short divergent branches that read memory, or whose sides write to one place. A contiguous
/// read takes the condition as its predicate. Every lane does any other, under a bounds check of its own.
bool flatten_branches(ir::Module& module, uint32_t lanes);

/// Reassociates each index as `varying + uniform + constant`, each part summed from the outermost loop
/// inwards, so that most of it becomes loop-invariant or scalar.
void regroup_indices(ir::Module& module);

/// Loop-invariant code motion, for integer arithmetic.
void hoist_invariants(ir::Module& module);

/// Unrolls by four the loops in which each invocation walks along its own row, so that its reads can be
/// merged.
bool unroll_strided_loops(ir::Module& module, uint32_t lanes);

/// Interleaves the function variables of a gang's lanes, so that a uniform index is a unit stride.
void interleave_variables(ir::Module& module, uint32_t lanes);

/// Splits accesses to a struct's short vectors into scalars, so that they can be merged again with the
/// members beside them.
void split_short_vectors(ir::Module& module, uint32_t lanes);

/// The policy for `vectorize_accesses`: merge the accesses whose lanes are too far apart for each to be one
/// vector access.
std::unique_ptr<AccessPolicy> cpu_access_policy(const ir::Module& module, uint32_t lanes);

void fuse_multiply_add(ir::Module& module);

/// Where vec4s are loaded, computed on component-wise and stored, keeps them in memory order, which saves the
/// transposes after the load and before the store.
void interleave_vectors(ir::Module& module, uint32_t lanes);

}  // namespace lanework::passes
