#include "passes/cpu/gang.h"

#include <algorithm>
#include <bit>

#include "passes/affine.h"
#include "passes/cpu/gang_cost.h"
#include "passes/cpu/passes.h"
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
/// A gang may take this many times its budget of code if it cuts the cost this far, as it does for one long
/// chain.
constexpr double kOverdraft = 6;
constexpr double kWorthOverdraft = 0.7;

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

uint32_t widest_gang(const VectorUnit& unit) {
  return std::min(kMostRegistersAValue * unit.lanes, kWidestGang);
}

/// The workgroup's width, or the constant by which the kernel itself cuts its flat index into rows.
uint32_t row_length(const Module& module) {
  uint32_t length = module.workgroup_size[0];
  walk(module.entry().body, [&](const Inst& inst) {
    if (inst.op != Op::Rem || !inst.operands[1]->is_constant() || length != module.invocations()) return;
    const Inst* id = without_casts(inst.operands[0])->made_by(Op::Input);
    const Bits divisor = inst.operands[1]->bits();
    const bool is_flat =
        id && (id->input == Input::LocalInvocationIndex || id->input == Input::LocalInvocationId);
    if (is_flat && divisor != 0 && length % divisor == 0) length = static_cast<uint32_t>(divisor);
  });
  return length;
}

/// A twin would repeat an atomic, and take a place in a subgroup.
bool can_pad_rows(const Module& module, uint32_t length, const VectorUnit& unit) {
  return !std::has_single_bit(length) && length < std::min(module.invocations(), widest_gang(unit)) &&
         !uses(module, kAtomic) && !uses(module, kSubgroup);
}

}  // namespace

std::vector<GangPlan> arrangements(const Module& module, const CompileOptions& options,
                                   const VectorUnit& unit) {
  std::vector<GangPlan> plans{{.merged_workgroups = merge_factor(module, unit)}};
  if (const uint32_t length = row_length(module);
      can_pad_rows(module, length, unit) && (options.lanes == 0 || options.lanes > length))
    plans.insert(length % unit.lanes == 0 ? plans.end() : plans.begin(), {.padded_row = length});
  if (options.lanes == 0 && can_spread_components(module)) plans.push_back({.spreads_components = true});
  if (module.workgroup_size[1] == 1 || uses(module, kSubgroup)) return plans;
  if (plans[0].merged_workgroups > 1 && module.workgroup_size[0] > 1) plans.push_back({});
  plans.push_back({.runs_along_y = true});
  return plans;
}

LaneChoice choose_lanes(const Module& module, const GangPlan& plan, const CompileOptions& options,
                        const VectorUnit& unit, double size_budget) {
  const uint32_t least = plan.spreads_components ? kComponents : std::bit_ceil(plan.padded_row);
  const double padding = static_cast<double>(least) / std::max(plan.padded_row, 1U);  // Lanes an invocation.
  const auto with = [&](uint32_t lanes) {
    return LaneChoice{lanes, padding * estimate(module, lanes, unit).cycles};
  };
  if (uses(module, kSubgroup)) return with(options.subgroup_size);
  if (options.lanes != 0) return with(options.lanes);

  const uint32_t most = std::min(std::bit_ceil(module.invocations()), widest_gang(unit));
  const uint32_t first = std::clamp(unit.lanes, least, most);
  const GangCost narrow = estimate(module, first, unit);
  LaneChoice best{first, padding * narrow.cycles};
  for (uint32_t lanes = 2 * first; lanes <= most && narrow.size < kOverdraft * size_budget; lanes *= 2) {
    const GangCost cost = estimate(module, lanes, unit);
    const bool is_large = cost.size > size_budget;
    if (cost.size > kOverdraft * size_budget ||
        (is_large && padding * cost.cycles > kWorthOverdraft * best.cycles))
      break;
    if (padding * cost.cycles < kWorthwhile * best.cycles) best = {lanes, padding * cost.cycles};
  }
  if (least > 1) return best;
  const LaneChoice alone = with(1);
  return alone.cycles < kWorthwhile * best.cycles ? alone : best;
}

}  // namespace lanework::passes
