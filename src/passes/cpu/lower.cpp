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
  RUN(arrange_invocations, plan, role == Role::Fast);
  clean(module);
  RUN(hoist_invariants);
  if (role != Role::Fallback && RUN(unroll_strided_loops, unit.lanes)) RUN(simplify);
  RUN(regroup_indices);
  RUN(simplify);
  RUN(remove_dead_code);
  RUN(hoist_invariants);
}

CpuVersion choose_gang(const Module& module, const CompileOptions& options, const VectorUnit& unit,
                       Role role) {
  std::optional<CpuVersion> best;
  double least_cycles = 0;
  for (GangPlan plan : arrangements(module, unit)) {
    if (best && size_of(module.entry().body) > kLargestSpeculated) break;
    Module arranged = copy_of(module);
    arrange(arranged, plan, unit, role);
    const LaneChoice choice =
        choose_lanes(arranged, options, unit, role == Role::Fallback ? kFallbackBudget : kSizeBudget);
    if (best && choice.cycles > kWorthwhile * least_cycles) continue;
    plan.lanes = choice.lanes;
    least_cycles = choice.cycles;
    best = {std::move(arranged), plan};
  }
  return std::move(*best);
}

CpuVersion vectorise(const Module& source, const CompileOptions& options, const VectorUnit& unit, Role role) {
  CpuVersion version = choose_gang(source, options, unit, role);
  Module& module = version.module;
  GangPlan& plan = version.plan;
  RUN(distribute_loops, plan.lanes, unit);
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
  if (unit.has_fma && !options.strict) {
    RUN(fuse_multiply_add);
    RUN(remove_dead_code);
  }
  RUN(interleave_vectors, plan.lanes);
  return version;
}

/// Returns nothing if the kernel has no test that a precondition could settle.
std::optional<CpuVersion> make_fast_version(Module module, Precondition& precondition, Tests tests,
                                            const CompileOptions& options, const VectorUnit& unit) {
  if (!RUN(speculate, precondition, tests)) return std::nullopt;
  optimise(module, Layout::Planar);
  if (RUN(narrow_reads, precondition)) clean(module);
  split_tails(module);
  RUN(speculate_on_patterns, precondition);
  return vectorise(module, options, unit, Role::Fast);
}

}  // namespace

CpuKernel lower_for_cpu(Module module, const CompileOptions& given, const VectorUnit& unit) {
  CompileOptions options = given;
  const bool has_tiles = (module.form & form::kTiles) != 0;
  // A tile kernel tests for its edge once for each tile, and often every block is at the edge.
  const Tests tests = has_tiles ? Tests::BoundsChecks : Tests::All;
  if (has_tiles) {  // A block is one gang, so its barriers cost nothing.
    TileTarget target = tiles_on_cpu(unit.lanes, unit.registers);
    target.has_byte_dots = unit.has_avx2();
    target.has_bf16_dots = unit.has_bf16_dots && !options.strict;
    options.lanes = options.subgroup_size = target.subgroup_size;
    lower_tiles(module, target);
  }
  lower(module, options, Layout::Planar);
  RUN(expand_math);
  RUN(drop_atomicity);
  RUN(hoist_constant_reads);
  clean(module);

  Precondition precondition;
  std::optional<CpuVersion> fast;
  if (size_of(module.entry().body) <= kLargestSpeculated)
    fast = make_fast_version(copy_of(module), precondition, tests, options, unit);
  if (!fast) split_tails(module);
  CpuVersion general = vectorise(module, options, unit, fast ? Role::Fallback : Role::Only);
  return {std::move(module), std::move(general), std::move(fast), std::move(precondition), unit};
}

}  // namespace lanework::passes
