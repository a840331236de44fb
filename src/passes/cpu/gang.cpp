#include "passes/cpu/gang.h"

#include <algorithm>
#include <bit>

#include "passes/cpu/gang_cost.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint32_t kMostRegistersAValue = 8;
constexpr uint32_t kWidestGang = 128;
/// Words in a cache line.
constexpr uint32_t kFullRow = 16;
/// A wider gang takes longer to compile, so it must cut the cost to this fraction of the best so far.
constexpr double kWorthwhile = 0.95;

/// How many adjacent workgroups to merge, so that a row along x is long enough to vectorise well.
uint32_t merge_factor(const Module& module, const VectorUnit& unit) {
  if (invocations_cooperate(module) || may_wait(module)) return 1;
  bool spreads_along_x = false;
  walk(module.entry().body, [&](const Inst& inst) {
    spreads_along_x |= inst.op == Op::Input && inst.input == Input::WorkgroupId && inst.axis == 0;
  });
  const uint32_t width = module.workgroup_size[0];
  if (!spreads_along_x || width >= kFullRow || !std::has_single_bit(width)) return 1;
  return std::max(kFullRow / width, 4 * unit.lanes / std::bit_ceil(module.invocations()));
}

}  // namespace

std::vector<GangPlan> arrangements(const Module& module, const VectorUnit& unit) {
  std::vector<GangPlan> plans{{.merged_workgroups = merge_factor(module, unit)}};
  if (module.workgroup_size[1] == 1 || uses(module, kSubgroup)) return plans;
  if (plans[0].merged_workgroups > 1 && module.workgroup_size[0] > 1) plans.push_back({});
  plans.push_back({.runs_along_y = true});
  return plans;
}

LaneChoice choose_lanes(const Module& module, const CompileOptions& options, const VectorUnit& unit,
                        double size_budget) {
  const auto with = [&](uint32_t lanes) { return LaneChoice{lanes, estimate(module, lanes, unit).cycles}; };
  if (uses(module, kSubgroup)) return with(options.subgroup_size);
  if (options.lanes != 0) return with(options.lanes);

  const uint32_t most =
      std::min({std::bit_ceil(module.invocations()), kMostRegistersAValue * unit.lanes, kWidestGang});
  const GangCost narrow = estimate(module, std::min(unit.lanes, most), unit);
  LaneChoice best{std::min(unit.lanes, most), narrow.cycles};
  for (uint32_t lanes = 2 * unit.lanes; lanes <= most && narrow.size < size_budget; lanes *= 2) {
    const GangCost cost = estimate(module, lanes, unit);
    if (cost.size > size_budget) break;
    if (cost.cycles < kWorthwhile * best.cycles) best = {lanes, cost.cycles};
  }
  const LaneChoice alone = with(1);
  return alone.cycles < kWorthwhile * best.cycles ? alone : best;
}

}  // namespace lanework::passes
