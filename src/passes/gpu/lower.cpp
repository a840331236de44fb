#include "passes/gpu/lower.h"

#include <algorithm>
#include <array>

#include "base/environment.h"
#include "passes/pipeline.h"
#include "passes/rewrite.h"
#include "passes/skipped_barriers.h"

namespace lanework::passes {
namespace {

using namespace ir;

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

/// A GPU's barrier does not wait for threads that have exited, so an early return is harmless, unless the
/// kernel also has subgroup operations.
bool needs_uniform_barriers(const Module& module) {
  const Skipping skipping = how_barriers_are_skipped(module);
  return skipping == Skipping::Anyhow || (skipping == Skipping::ByReturning && uses(module, kSubgroup));
}

void finish_for_gpu(Module& module, Masks masks) {
  RUN(batch_trips, masks);
  clean(module);
  if (needs_uniform_barriers(module)) {
    RUN(make_barriers_uniform);
    RUN(promote_variables);
  }
  RUN(split_displacements, /*even_if_checked=*/true);
  RUN(simplify);
  RUN(pad_vectors_of_three);
  RUN(vectorize_accesses, *gpu_access_policy(module));
  RUN(remove_dead_code);
}

std::optional<GroupedKernel> group_workgroups(const Module& plain, Masks masks) {
  if (!may_group_workgroups(plain) || how_barriers_are_skipped(plain) != Skipping::Never) return std::nullopt;
  const Packing packing = choose_packing(plain);
  Module module = copy_of(plain);
  module.barriers = Barriers::Uniform;
  RUN(pack_workgroups, packing);
  clean(module);
  const Coarsening coarsening = choose_coarsening(plain, module);
  if (packing.workgroups == 1 && coarsening == Coarsening{1, 1}) return std::nullopt;
  RUN(coarsen_threads, coarsening);
  clean(module);
  finish_for_gpu(module, masks);
  return GroupedKernel{std::move(module), packing, coarsening};
}

std::optional<Multiplier> multiplier_in_environment() {
  constexpr std::array kNamed{Multiplier::Lanes, Multiplier::Warp, Multiplier::Warpgroup};
  const std::optional<size_t> word = environment_choice("LANEWORK_TENSOR_CORES", {"none", "mma", "wgmma"});
  return word ? std::optional(kNamed[*word]) : std::nullopt;
}

}  // namespace

TileTarget tiles_on_gpu(const std::optional<GpuModel>& gpu, const CompileOptions& options) {
  TileTarget target = kTilesOnGpu;
  const std::optional<Multiplier> named = multiplier_in_environment();
  if (gpu) {
    target.most_shared_bytes = gpu->shared_bytes;
    if (gpu->capability >= 80)
      target.multiplier = gpu->capability == 90 ? Multiplier::Warpgroup : Multiplier::Warp;
  } else {
    target.multiplier = named.value_or(target.multiplier);
  }
  target.has_async_copies = target.multiplier > Multiplier::Lanes;
  target.multiplier =
      std::min(target.multiplier, options.strict ? Multiplier::Lanes : named.value_or(Multiplier::Warpgroup));
  target.has_bulk_copies = target.multiplier == Multiplier::Warpgroup;
  return target;
}

std::optional<GroupedKernel> lower_for_gpu(Module& module, const CompileOptions& options,
                                           const TileTarget& target) {
  const bool has_tiles = module.has_tiles();
  const Masks masks = has_tiles ? Masks::FailLast : Masks::Unknown;
  lower_tiles(module, target);
  lower(module, options, Layout::Wgsl);
  straighten_for_gpu(module);
  // The threads of a tile kernel that exchange values already have several elements each.
  std::optional<GroupedKernel> grouped =
      has_tiles && invocations_cooperate(module) ? std::nullopt : group_workgroups(module, masks);
  finish_for_gpu(module, masks);
  return grouped;
}

}  // namespace lanework::passes
