#include "passes/cpu/reach.h"

#include <algorithm>
#include <array>
#include <ranges>

#include "passes/affine.h"
#include "passes/loops.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint32_t kDeepest = 6;

/// Computes a value's range by recursing through its operands until `known` returns a range.
template <typename Known>
ValueRange range_from(const Value* value, const Known& known, uint32_t depth = 0) {
  if (value->is_constant()) return ValueRange::exactly(value->scalar(), value->bits());
  if (const std::optional<ValueRange> range = known(value)) return *range;
  const Inst& def = *value->def;
  if (value->kind != Value::Kind::Result || !def.is(kPrimitive) || depth == kDeepest)
    return ValueRange::unknown(value->scalar());
  std::array<ValueRange, 3> ranges;
  std::ranges::transform(def.operands, ranges.begin(),
                         [&](const Value* operand) { return range_from(operand, known, depth + 1); });
  return derive(def.op, def.operands[0]->scalar(), value->scalar(), {ranges.data(), def.operands.size()});
}

bool rules_out(const ValueRange& condition, bool outcome) {
  return condition.is_constant() && (condition.low != 0) != outcome;
}

bool is_invocation_index(const Value* value) {
  return value->made_by(Op::Input) && value->def->input == Input::LocalInvocationIndex;
}

}  // namespace

LaneSet lanes_that_may(const Shapes& shapes, const Value* condition, bool outcome, uint32_t lanes) {
  LaneSet found;
  for (uint32_t lane = 0; lane < lanes; ++lane) {
    const auto in_lane = [&](const Value* value) -> std::optional<ValueRange> {
      if (is_float(value->scalar())) return ValueRange{};
      const Shape shape = shapes.of(value);
      if (shape.is_varying() || shape.guarded || !is_integer(value->scalar())) return std::nullopt;
      return shapes.range(value, lane);
    };
    found[lane] = !rules_out(range_from(condition, in_lane), outcome);
  }
  return found;
}

Reach reach_of(const Module& module, const Inst& inst) {
  const uint32_t all = module.invocations();
  const auto is_idle = [&](size_t side) { return inst.blocks[side].insts.front()->target == &inst; };
  if (inst.op != Op::If || !inst.results.empty() || is_idle(0) == is_idle(1)) return {all};
  const bool outcome = is_idle(1);

  const auto may_act_from = [&](uint32_t first) {
    const auto from_first = [&](const Value* value) {
      return is_invocation_index(value) ? std::optional(ValueRange::between(Scalar::U32, first, all - 1))
                                        : std::nullopt;
    };
    return !rules_out(range_from(inst.operands[0], from_first), outcome);
  };
  Reach reach{all};
  for (uint32_t step = std::bit_floor(all); step > 0; step /= 2) {
    if (step < reach.fixed && !may_act_from(reach.fixed - step)) reach.fixed -= step;
  }
  if (const std::optional<Order> order = order_of(inst.operands[0], outcome); order && order->gap == 1) {
    if (is_invocation_index(without_casts(order->lesser)) && !order->greater->is_constant())
      reach.limit = order->greater;
  }
  return reach;
}

}  // namespace lanework::passes
