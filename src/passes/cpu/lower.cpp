#include "passes/cpu/lower.h"

#include "passes/cpu/passes.h"
#include "passes/pipeline.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

// A larger kernel would take too long to compile twice.
constexpr uint32_t kLargestSpeculated = 6000;
// The instructions that a gang wider than one register may take.
constexpr double kSizeBudget = 2000;
constexpr double kFallbackBudget = 300;
/// An arrangement must save this much to beat a likelier one.
constexpr double kWorthwhile = 0.9;

/// Which version is being made. The general version is the Only one, or the Fallback of a Fast one.
enum class Role : uint8_t { Only, Fast, Fallback };

void split_tails(Module& module) {
  RUN(hoist_invariants);
  if (RUN(split_off_tails)) clean(module);
}

/// Runs the passes that do not depend on the number of lanes.
void arrange(Module& module, const GangPlan& plan, const VectorUnit& unit, Role role) {
  if (plan.spreads_components) RUN(spread_components);
  RUN(arrange_invocations, plan, role == Role::Fast);
  clean(module);
  if (RUN(recombine_indices)) clean(module);
  if (RUN(flatten_branches, unit.lanes)) clean(module);
  if (RUN(transpose_arrays, unit.lanes)) RUN(simplify);
  RUN(hoist_invariants);
  if (role != Role::Fallback && RUN(unroll_strided_loops, unit.lanes)) RUN(simplify);
  RUN(regroup_indices);
  RUN(simplify);
  RUN(remove_dead_code);
  RUN(hoist_invariants);
}

CpuVersion choose_gang(const Module& module, const CpuSource& source, Role role) {
  const VectorUnit& unit = source.unit;
  std::optional<CpuVersion> best;
  double least_cycles = 0;
  for (GangPlan plan : arrangements(module, source.options, unit)) {
    if (best && size_of(module.entry().body) > kLargestSpeculated) break;
    plan.merged_workgroups = std::min(plan.merged_workgroups, source.most_merged);
    Module arranged = copy_of(module);
    arrange(arranged, plan, unit, role);
    const LaneChoice choice = choose_lanes(arranged, plan, source.options, unit,
                                           role == Role::Fallback ? kFallbackBudget : kSizeBudget);
    if (best && choice.cycles > kWorthwhile * least_cycles) continue;
    plan.lanes = choice.lanes;
    least_cycles = choice.cycles;
    best = {std::move(arranged), plan};
  }
  return std::move(*best);
}

CpuVersion vectorise(const Module& scalar, const CpuSource& source, Role role) {
  CpuVersion version = choose_gang(scalar, source, role);
  version.is_fallback = role == Role::Fallback;
  Module& module = version.module;
  GangPlan& plan = version.plan;
  // A branch that is uniform in one register may not be in a wider gang.
  if (plan.lanes > source.unit.lanes && RUN(flatten_branches, plan.lanes)) {
    clean(module);
    RUN(hoist_invariants);
  }
  if (std::min(plan.lanes, source.unit.lanes) >= 16) RUN(tabulate_nibbles, plan.lanes);
  RUN(distribute_loops, plan.lanes, source.unit);
  RUN(remove_dead_code);
  plan.is_cut = module.invocations() > plan.lanes && uses(module, kBarrier);
  if (plan.is_cut) {
    RUN(make_barriers_uniform);
    RUN(promote_variables);
  }

  RUN(interleave_variables, plan.lanes);
  RUN(split_displacements);
  RUN(simplify);
  RUN(split_short_vectors, plan.lanes);
  RUN(vectorize_accesses, *cpu_access_policy(module, plan.lanes));
  RUN(read_pairs_as_words);
  RUN(simplify);
  RUN(remove_dead_code);

  RUN(sink_reads, plan.lanes);
  RUN(interleave_vectors, plan.lanes);
  return version;
}

Module specialised(const CpuSource& source, std::span<const KnownWord> known) {
  Module module = copy_of(source.module);
  if (known.empty()) return module;
  RUN(fix_words, known);
  optimise(module, Layout::Planar);
  return module;
}

}  // namespace

CpuSource prepare_for_cpu(Module module, const CompileOptions& given, const VectorUnit& unit) {
  CompileOptions options = given;
  const bool has_tiles = module.has_tiles();
  if (has_tiles) {  // A block is one gang, so its barriers cost nothing.
    TileTarget target = tiles_on_cpu(unit.lanes, unit.registers);
    target.has_byte_dots = unit.has_avx2();
    target.has_bf16_dots = unit.has_bf16_dots && !options.strict;
    options.lanes = options.subgroup_size = target.subgroup_size;
    lower_tiles(module, target);
  }
  lower(module, options, Layout::Planar);
  if (RUN(freeze_buffers)) clean(module);
  RUN(derive_induction_variables);
  if (RUN(forward_shuffled_reads, options.subgroup_size)) clean(module);
  // Tile IR says how each operation rounds.
  if (!options.strict && !has_tiles) RUN(widen_halves);
  RUN(expand_math);
  RUN(drop_atomicity);
  RUN(hoist_constant_reads);
  clean(module);
  if (unit.has_fma && !options.strict) {
    RUN(fuse_multiply_add);
    RUN(remove_dead_code);
  }
  const uint32_t most_merged = arrangements(module, options, unit)[0].merged_workgroups;
  return {std::move(module), options, unit, has_tiles, most_merged};
}

CpuVersion usual_version(const CpuSource& source, std::span<const KnownWord> known) {
  Module module = specialised(source, known);
  Precondition precondition;
  // A tile kernel tests for its edge once for each tile, and often every block is at the edge.
  const Tests tests = source.had_tiles ? Tests::BoundsChecks : Tests::All;
  if (size_of(module.entry().body) > kLargestSpeculated || !RUN(speculate, precondition, tests)) {
    split_tails(module);
    return vectorise(module, source, Role::Only);
  }
  optimise(module, Layout::Planar);
  if (RUN(narrow_reads, precondition)) clean(module);
  split_tails(module);
  RUN(speculate_on_patterns, precondition);
  CpuVersion version = vectorise(module, source, Role::Fast);
  version.precondition = std::move(precondition);
  return version;
}

CpuVersion fallback_version(const CpuSource& source, std::span<const KnownWord> known) {
  return vectorise(specialised(source, known), source, Role::Fallback);
}

CpuKernel lower_for_cpu(Module module, const CompileOptions& options, const VectorUnit& unit) {
  CpuSource source = prepare_for_cpu(std::move(module), options, unit);
  CpuVersion usual = usual_version(source);
  if (!usual.precondition) return {std::move(source), std::move(usual), std::nullopt};
  CpuVersion general = fallback_version(source);
  return {std::move(source), std::move(general), std::move(usual)};
}

}  // namespace lanework::passes
