#include "passes/range_analysis.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/limits.h"
#include "passes/affine.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint32_t kDeepestCondition = 8;
constexpr uint32_t kDeepestStep = 2;

}  // namespace

ValueRange bits_kept_by_steps(const InductionVariable& variable, const ValueRange& first,
                              const ValueRange& step) {
  ValueRange range = ValueRange::unknown(variable.parameter->scalar());
  if (!variable.is_additive()) return range;
  const Bits untouched = step.zeros & ~(step.zeros + 1);
  range.zeros = first.zeros & untouched;
  range.ones = first.ones & untouched;
  return range;
}

SideTable<Inst, bool> find_short_loops(const Module& module) {
  constexpr int64_t kMostTrips = 4096;
  SideTable<Inst, bool> is_short;
  RangeAnalysis ranges(module);
  const Inst* innermost = nullptr;
  walk(module.entry().body, [&](const Inst& inst) {
    ranges.visit(inst);
    if (inst.op == Op::Loop) innermost = &inst;
    if (inst.op != Op::Repeat || inst.target != innermost) return;
    for (const InductionVariable& variable : induction_variables(*innermost)) {
      const ValueRange range = ranges.of(variable.parameter);
      const ValueRange step = ranges.of(variable.step);
      is_short[innermost] |= variable.op == Op::Add && step.is_constant() && step.low != 0 &&
                             range.high - range.low <= kMostTrips;
    }
  });
  return is_short;
}

ValueRange RangeAnalysis::of(const Value* value, uint32_t depth) const {
  if (value->is_constant()) return ValueRange::exactly(value->scalar(), value->bits());
  const ValueRange own = ranges_[value].value_or(ValueRange::unknown(value->scalar()));
  // A branch may have narrowed the operand since this value was analysed.
  if (const Value* source = cast_source(value); source && ranges_[source])
    return both(value->scalar(), own,
                derive(Op::Bitcast, source->scalar(), value->scalar(), {&*ranges_[source], 1}));
  const Inst* step = value->made_by(Op::Add) ? value->def : value->made_by(Op::Mul);
  if (!step || assumptions_.empty() || depth == kDeepestStep || !is_int32(value->scalar()) ||
      !step->operands[1]->is_constant())
    return own;
  const std::array operands{of(step->operands[0], depth + 1), of(step->operands[1])};
  return both(value->scalar(), own, derive(step->op, value->scalar(), value->scalar(), operands));
}

ValueRange RangeAnalysis::of(Op op, Scalar result, const Values& operands) const {
  std::array<ValueRange, 3> known;
  std::ranges::transform(operands, known.begin(), [&](const Value* operand) { return of(operand); });
  return derive(op, operands[0]->scalar(), result, {known.data(), operands.size()});
}

void RangeAnalysis::define(const Inst& inst) {
  if (inst.is(kPrimitive)) {
    set(inst.result(), of(inst.op, inst.result()->scalar(), inst.operands));
  } else if (inst.op == Op::Input) {
    set(inst.result(), of_input(inst));
  } else if (inst.op == Op::ArrayLength) {
    const auto& [variable, scale, offset] = inst.place;
    ValueRange length =
        ValueRange::between(Scalar::U32, 1, (limits::kBindingBytes + std::max<int64_t>(-offset, 0)) / scale);
    if (variable->alignment != 0 && variable->alignment % scale == 0 && offset == 0)
      length.zeros |= variable->alignment / scale - 1;
    set(inst.result(), length);
  }
}

ValueRange RangeAnalysis::of_input(const Inst& input) const {
  switch (input.input) {
    case Input::LocalInvocationId:
      return ValueRange::between(Scalar::U32, 0, module_.workgroup_size[input.axis] - 1);
    case Input::LocalInvocationIndex: return ValueRange::between(Scalar::U32, 0, module_.invocations() - 1);
    default: return ValueRange::unknown(Scalar::U32);
  }
}

void RangeAnalysis::visit(const Inst& inst) {
  if (inst.op == Op::Loop) enter_loop(inst);
  if (!inst.is(kConstruct)) define(inst);
}

void RangeAnalysis::learn(const Block& block) {
  const size_t at_start = mark();
  for (const Inst* inst : block.insts) {
    visit(*inst);
    for (size_t i = 0; i < inst->blocks.size(); ++i) {
      const size_t before = mark();
      if (inst->op == Op::If) assume(inst->operands[0], i == 0);
      learn(inst->blocks[i]);
      forget(before);
    }
    if (const std::optional<bool> outcome = fallthrough_outcome(*inst)) assume(inst->operands[0], *outcome);
  }
  forget(at_start);
}

void RangeAnalysis::enter_loop(const Inst& loop) {
  const std::vector<ExitTest> tests = exit_tests(loop);
  for (const InductionVariable& variable : induction_variables(loop)) {
    const ValueRange low_bits = bits_kept_by_steps(variable, of(variable.first), of(variable.step));
    set(variable.parameter, both(variable.parameter->scalar(), low_bits, range_of(variable, tests)));
  }
}

// Values defined in the loop have no ranges yet, so the ranges of the step and the limits hold in every
// iteration.
ValueRange RangeAnalysis::range_of(const InductionVariable& variable, std::span<const ExitTest> tests) const {
  const Scalar scalar = variable.parameter->scalar();
  const ValueRange any = ValueRange::unknown(scalar);
  const ValueRange first = of(variable.first);
  const ValueRange step = of(variable.step);
  if (variable.op == Op::Shr || variable.op == Op::Div)
    return first.low >= 0 && step.low >= 0 ? ValueRange::between(scalar, 0, first.high) : any;

  ValueRange repeating = any;  // The values that pass the exit tests.
  for (const auto& [branch, goes_on, order] : tests) {
    if (order && order->lesser == variable.parameter)
      repeating.high = std::min(repeating.high, of(order->greater).high - order->gap);
    if (order && order->greater == variable.parameter)
      repeating.low = std::max(repeating.low, of(order->lesser).low + order->gap);
  }
  repeating = ValueRange::between(scalar, repeating.low, repeating.high);

  // Guess that the variable never falls below its initial value, or never rises above it. The guess holds by
  // induction if one step preserves it.
  for (const ValueRange& guess :
       {ValueRange::between(scalar, first.low, any.high), ValueRange::between(scalar, any.low, first.high)}) {
    const ValueRange next =
        derive(variable.op, scalar, scalar, std::array{both(scalar, guess, repeating), step});
    const bool says_something = guess.low > any.low || guess.high < any.high;
    if (says_something && next.is_within(guess.low, guess.high))
      return ValueRange::between(scalar, std::min(first.low, next.low), std::max(first.high, next.high));
  }
  return any;
}

void RangeAnalysis::assume(const Value* condition, bool holds, uint32_t depth) {
  narrow(condition, ValueRange::exactly(Scalar::Bool, holds));
  if (condition->kind != Value::Kind::Result || !condition->def->is(kComponentWise) ||
      depth == kDeepestCondition)
    return;
  const Op op = condition->def->op;
  const Value* a = condition->def->operands.front();
  const Value* b = condition->def->operands.back();
  if (op == Op::Not) {
    assume(a, !holds, depth + 1);
  } else if (op == (holds ? Op::And : Op::Or)) {
    assume(a, holds, depth + 1);
    assume(b, holds, depth + 1);
  } else if (!is_integer(a->scalar())) {
    return;
  } else if (const std::optional<Order> order = order_of(condition, holds)) {
    assume_order(*order);
  } else if (op == (holds ? Op::Eq : Op::Ne)) {
    narrow(a, of(b));
    narrow(b, of(a));
    if (of(b).is_constant() && of(b).low == 0) assume_bits_clear(a, all_ones(a->scalar()), depth);
  } else if (op == Op::Eq || op == Op::Ne) {
    assume_unequal(a, of(b));
  }
}

void RangeAnalysis::assume_bits_clear(const Value* value, Bits bits, uint32_t depth) {
  ValueRange range = ValueRange::unknown(value->scalar());
  range.zeros = bits;
  narrow(value, range);
  if (depth == kDeepestCondition) return;
  if (const Inst* masking = value->made_by(Op::And); masking && masking->operands[1]->is_constant())
    assume_bits_clear(masking->operands[0], bits & masking->operands[1]->bits(), depth + 1);
  for (size_t side = 0; side < 2 && value->made_by(Op::Or); ++side)
    assume_bits_clear(value->def->operands[side], bits, depth + 1);
}

void RangeAnalysis::assume_order(const Order& order) {
  const auto [lesser, greater, gap] = order;
  const Scalar scalar = lesser->scalar();
  const ValueRange any = ValueRange::unknown(scalar);
  narrow(lesser, ValueRange::between(scalar, any.low, of(greater).high - gap));
  narrow(greater, ValueRange::between(scalar, of(lesser).low + gap, any.high));
}

void RangeAnalysis::assume_unequal(const Value* value, const ValueRange& other) {
  if (!other.is_constant()) return;
  const ValueRange range = of(value);
  narrow(value, ValueRange::between(value->scalar(), range.low + (range.low == other.low ? 1 : 0),
                                    range.high - (range.high == other.low ? 1 : 0)));
}

void RangeAnalysis::narrow(const Value* value, ValueRange range) {
  while (!value->is_constant()) {
    range = both(value->scalar(), of(value), range);
    assumptions_.push_back({value, std::exchange(ranges_[value], range)});
    const Value* source = cast_source(value);
    if (!source) return;
    range = derive(Op::Bitcast, value->scalar(), source->scalar(), {&range, 1});
    value = source;
  }
}

void RangeAnalysis::forget(size_t mark) {
  for (; assumptions_.size() > mark; assumptions_.pop_back())
    ranges_[assumptions_.back().value] = assumptions_.back().before;
}

}  // namespace lanework::passes
