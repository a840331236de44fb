#include "passes/lower.h"

#include <fmt/core.h>

#include "base/diagnostic.h"
#include "base/limits.h"
#include "ir/verifier.h"
#include "passes/gpu_passes.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

#ifdef NDEBUG
constexpr bool kVerifies = false;
#else
constexpr bool kVerifies = true;
#endif

/// Tells whether the pass may have changed the module.
template <typename Pass>
bool run_pass(Module& module, std::string_view name, Pass pass) {
  bool changed = true;
  if constexpr (std::is_void_v<decltype(pass())>) {
    pass();
  } else {
    changed = pass();
  }
  if (kVerifies) verify(module, name);
  return changed;
}

#define RUN(pass, ...) run_pass(module, #pass, [&] { return pass(module __VA_OPT__(, ) __VA_ARGS__); })

// Every round leaves a right module, so stopping early costs only speed.
constexpr int kMostCleaningRounds = 6;
constexpr int kMostUnrollingRounds = 8;
// A larger kernel would take too long to compile twice.
constexpr uint32_t kLargestSpeculated = 6000;
// The instructions that a gang wider than one register may take.
constexpr double kSizeBudget = 2000;
constexpr double kFallbackBudget = 300;

enum class Role : uint8_t { Only, Fast, Fallback };

void clean(Module& module) {
  for (int round = 0; round < kMostCleaningRounds; ++round) {
    bool changed = RUN(promote_variables);
    changed |= RUN(simplify);
    changed |= RUN(remove_dead_code);
    changed |= RUN(tidy_control_flow);
    if (!changed) return;
  }
}

void optimise(Module& module, Layout layout) {
  const Unrolling policy{.is_memory_quick = layout == Layout::Planar};
  clean(module);
  for (int round = 0; round < kMostUnrollingRounds && RUN(unroll_loops, policy); ++round) clean(module);
}

/// Each inlined call has variables of its own, and large values have copies, so the front end's check is not
/// enough.
void check_private_memory(const Module& module) {
  constexpr uint64_t kMostAfterInlining = 7 * limits::kPrivateBytes;
  uint64_t bytes = 0;
  for (const Variable* variable : module.variables) {
    if (variable->space == Space::Function && (bytes += variable->type->size) > kMostAfterInlining) {
      throw CompileError(variable->span,
                         fmt::format("private memory passes the limit of {} KiB an invocation, counting each "
                                     "inlined call and each copy of a large value",
                                     kMostAfterInlining >> 10));
    }
  }
}

void lower(Module& module, const CompileOptions& options, Layout layout) {
  RUN(inline_calls);
  RUN(lower_statements);
  RUN(spill_large_values);
  RUN(lower_memory, layout);
  RUN(scalarize, options.subgroup_size);
  optimise(module, layout);
  check_private_memory(module);
  RUN(drop_needless_zeroing, options.subgroup_size);
}

void split_tails(Module& module) {
  RUN(hoist_invariants);
  if (RUN(split_off_tails)) clean(module);
}

/// Brings a module as far as it gets before its lanes are known.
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
    if (best && choice.cycles > 0.9 * least_cycles) continue;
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

  // From here on nothing may tidy the control flow around barriers.
  RUN(interleave_variables, plan.lanes);
  RUN(split_displacements);
  RUN(simplify);
  RUN(merge_accesses, plan.lanes);
  RUN(simplify);
  RUN(remove_dead_code);
  if (unit.has_fma && !options.strict) {
    RUN(fuse_multiply_add);
    RUN(remove_dead_code);
  }
  RUN(interleave_vectors, plan.lanes);
  return version;
}

void straighten_for_gpu(Module& module) {
  constexpr uint32_t kUnrollingBudget = 320;
  RUN(hoist_constant_reads);
  clean(module);
  if (RUN(predicate_accesses)) clean(module);
  if (RUN(unroll_loops, Unrolling{.least_budget = kUnrollingBudget})) clean(module);
  if (RUN(pad_tiles)) clean(module);
  RUN(zero_workgroup_memory);
  if (RUN(unroll_loops, Unrolling{})) clean(module);
}

void finish_for_gpu(Module& module) {
  RUN(batch_trips);
  clean(module);
  RUN(split_displacements, /*even_if_checked=*/true);
  RUN(simplify);
  RUN(widen_accesses);
  RUN(remove_dead_code);
}

std::optional<GroupedKernel> group_workgroups(const Module& plain) {
  if (!may_group_workgroups(plain)) return std::nullopt;
  const Packing packing = choose_packing(plain);
  Module module = copy_of(plain);
  RUN(pack_workgroups, packing);
  clean(module);
  const Jamming jamming = choose_jamming(plain, module);
  if (packing.workgroups == 1 && jamming == Jamming{1, 1}) return std::nullopt;
  RUN(jam_workgroups, jamming);
  clean(module);
  finish_for_gpu(module);
  return GroupedKernel{std::move(module), packing, jamming};
}

}  // namespace

GpuVariants lower_for_gpu(Module& module, const CompileOptions& options) {
  lower(module, options, Layout::Wgsl);
  GpuVariants variants{.cautious = copy_of(module), .grouped = {}};
  for (Variable* variable : variants.cautious.variables) variable->needs_zeroing = true;
  zero_workgroup_memory(variants.cautious);

  straighten_for_gpu(module);
  variants.grouped = group_workgroups(module);
  finish_for_gpu(module);
  return variants;
}

CpuKernel lower_for_cpu(Module module, const CompileOptions& options, const VectorUnit& unit) {
  lower(module, options, Layout::Planar);
  RUN(expand_math);
  RUN(drop_atomicity);
  RUN(hoist_constant_reads);
  clean(module);

  Precondition precondition;
  std::optional<CpuVersion> fast;
  if (size_of(module.entry().body) <= kLargestSpeculated) {
    Module copy = copy_of(module);
    if (run_pass(copy, "speculate", [&] { return speculate(copy, precondition); })) {
      optimise(copy, Layout::Planar);
      split_tails(copy);
      run_pass(copy, "speculate_on_patterns", [&] { speculate_on_patterns(copy, precondition); });
      fast = vectorise(copy, options, unit, Role::Fast);
    }
  }
  if (!fast) split_tails(module);
  CpuVersion general = vectorise(module, options, unit, fast ? Role::Fallback : Role::Only);
  return {std::move(module), std::move(general), std::move(fast), std::move(precondition), unit};
}

}  // namespace lanework::passes
