#include "passes/gang.h"

#include <algorithm>
#include <bit>

#include "passes/rewrite.h"
#include "passes/shapes.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint32_t kMostRegistersAValue = 4;
constexpr uint32_t kWidestGang = 64;
// Compile time grows with the registers that a value takes.
constexpr uint32_t kMostWidenedInstructions = 1200;

/// The most varying values that one loop carries, and how many varying instructions there are.
struct Load {
  uint32_t carried = 0;
  uint32_t instructions = 0;
};

Load measure(const Module& module, const Shapes& shapes) {
  Load load;
  const auto is_varying = [&](const Value* value) { return shapes.of(value).is_varying(); };
  walk(module.entry().body, [&](const Inst& inst) {
    load.instructions += std::ranges::count_if(inst.results, is_varying);
    if (inst.op == Op::Loop)
      load.carried =
          std::max<uint32_t>(load.carried, std::ranges::count_if(inst.blocks[0].parameters, is_varying));
  });
  return load;
}

}  // namespace

uint32_t choose_merge_factor(const Module& module, const VectorUnit& unit) {
  const bool has_workgroup_memory = std::ranges::any_of(
      module.variables, [](const Variable* variable) { return variable->space == Space::Workgroup; });
  if (has_workgroup_memory || uses(module, kBarrier) || uses(module, kSubgroup)) return 1;
  bool spreads_along_x = false;
  walk(module.entry().body, [&](const Inst& inst) {
    spreads_along_x |= inst.op == Op::Input && inst.input == Input::WorkgroupId && inst.axis == 0;
  });
  const uint32_t width = module.workgroup_size[0];
  if (!spreads_along_x || width >= unit.lanes || !std::has_single_bit(width)) return 1;
  return std::max(unit.lanes / width,
                  unit.lanes * kMostRegistersAValue / std::bit_ceil(module.invocations()));
}

uint32_t choose_lanes(const Module& module, const CompileOptions& options, const VectorUnit& unit) {
  if (uses(module, kSubgroup)) return options.subgroup_size;
  if (options.lanes != 0) return options.lanes;
  const uint32_t invocations = module.invocations();
  uint32_t lanes = std::min(unit.lanes, std::bit_ceil(invocations));
  const Load load = measure(module, Shapes::of_gang(module, lanes));
  for (uint32_t registers = 2; registers <= kMostRegistersAValue && 2 * lanes <= kWidestGang;
       registers *= 2) {
    const bool fits = load.carried * registers <= unit.registers * 3 / 4 &&
                      load.instructions * registers <= kMostWidenedInstructions;
    if (!fits || invocations % (2 * lanes) != 0) break;
    lanes *= 2;
  }
  return lanes;
}

}  // namespace lanework::passes
