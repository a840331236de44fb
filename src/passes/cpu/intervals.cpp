#include "passes/cpu/intervals.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "passes/affine.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;
using Leaf = Precondition::Op;

// The recursion limit for conditions, and for values that the walk has not reached yet.
constexpr uint32_t kDeepest = 6;
constexpr int64_t kMostTrips = 1 << 30;

/// A formula that follows a long chain of arithmetic, such as a hash, is slow to compile and to check.
bool is_unwieldy(const Interval& interval) {
  constexpr uint32_t kLongestFormula = 200;
  return std::max(interval.low.depth(), interval.high.depth()) > kLongestFormula;
}

/// If this is `a - a / b * b`, returns b. Treating that as a remainder gives a far tighter interval.
const Value* divisor_of_remainder(const Inst& inst) {
  const Inst* product = inst.op == Op::Sub ? inst.operands[1]->made_by(Op::Mul) : nullptr;
  for (size_t side = 0; product && side < 2; ++side) {
    const Inst* quotient = product->operands[side]->made_by(Op::Div);
    if (quotient && quotient->operands == Values{inst.operands[0], product->operands[1 - side]})
      return quotient->operands[1];
  }
  return nullptr;
}

}  // namespace

void Intervals::walk(const Block& block, const std::function<void(const Inst&)>& visit) {
  for (const Inst* inst : block.insts) {
    if (!inst->is(kConstruct)) {
      inst->op == Op::Exit ? arrive(*inst) : define(*inst);
      visit(*inst);
      continue;
    }
    if (inst->op == Op::Loop) enter_loop(*inst);
    for (size_t i = 0; i < inst->blocks.size(); ++i) {
      const auto before = mark();
      if (inst->op == Op::If) assume(*inst, i == 0);
      walk(inst->blocks[i], visit);
      forget(before);
    }
    if (const std::optional<bool> outcome = fallthrough_outcome(*inst)) assume(*inst, *outcome);
  }
}

// A value that the walk has not reached yet is inside the loop that is being entered. The interval computed
// for it here holds in every iteration, since the loop's parameters are still unknown.
Interval Intervals::of(const Value* value, uint32_t depth) {
  value = without_casts(value);
  if (value->is_constant())
    return Interval::exactly(precondition_.constant(static_cast<int32_t>(value->bits())));
  if (const std::optional<Interval> known = intervals_[value]) return *known;
  const bool can_look_ahead = value->kind == Value::Kind::Result && depth < kDeepest;
  const std::optional<Interval> found = can_look_ahead ? derived(*value->def, depth + 1) : std::nullopt;
  return found ? *found : Interval::of(ranges_.of(value), precondition_);
}

void Intervals::define(const Inst& inst) {
  ranges_.define(inst);
  for (size_t i = 0; i < inst.results.size(); ++i) {
    const Value* result = inst.results[i];
    if (!is_int32(result->scalar())) continue;
    follows_workgroup_[result] =
        inst.op == Op::Input
            ? inst.input == Input::WorkgroupId
            : inst.is(kPrimitive) && std::ranges::all_of(inst.operands, [&](const Value* operand) {
                return follows_workgroup_[operand] || (is_int32(operand->scalar()) && of(operand).is_exact());
              });
    if (is_constant_read(inst)) {
      const Precondition::Node word{.op = Leaf::Word,
                                    .slot = inst.place.variable->slot,
                                    .value = inst.place.displacement + 4 * int64_t(i)};
      if (inst.place.variable->is_buffer())
        intervals_[result] = Interval::exactly(precondition_.given(word, INT32_MIN, INT32_MAX));
    } else {
      const std::optional<Interval> found = derived(inst, 0);
      intervals_[result] =
          found && !is_unwieldy(*found) ? *found : Interval::of(ranges_.of(result), precondition_);
    }
  }
}

std::optional<Interval> Intervals::derived(const Inst& inst, uint32_t depth) {
  if (inst.is(kPrimitive)) return of_primitive(inst, depth);
  if (inst.op == Op::Input) return of_input(inst);
  if (inst.op != Op::ArrayLength) return std::nullopt;
  const Quantity size = precondition_.size_of(inst.place.variable->slot, inst.place.displacement);
  return Interval::exactly((size - inst.place.displacement) / inst.place.scale);
}

std::optional<Interval> Intervals::of_primitive(const Inst& inst, uint32_t depth) {
  const Scalar scalar = inst.operands[0]->scalar();
  if (!is_int32(scalar) || !is_int32(inst.result()->scalar())) return std::nullopt;
  const Interval a = of(inst.operands[0], depth);
  if (const Value* divisor = divisor_of_remainder(inst)) {
    const Interval b = of(divisor, depth).as(scalar);
    if (b.is_tight()) {
      precondition_.require(b.low.like(1), b.low);
      return of_remainder(inst.operands[0], a, b);
    }
  }
  const Interval b = inst.operands.size() > 1 ? of(inst.operands[1], depth) : a;
  if (inst.op == Op::Rem) return of_remainder(inst.operands[0], a, b);
  if (inst.op == Op::And && inst.operands[1]->is_constant() && b.low.least() > 0 &&
      std::has_single_bit(inst.operands[1]->bits() + 1) && counts_workgroups(inst.operands[0], a))
    return within_one_period(*derive(Op::And, scalar, a, b), a.as(Scalar::U32), b.low + 1);
  return inst.op == Op::Select ? either(a, b) : derive(inst.op, scalar, a, b);
}

// Kernels cut a flat workgroup number into coordinates. If each remainder had its whole range, a check that
// fails for the last coordinate would fail for every workgroup.
bool Intervals::counts_workgroups(const Value* value, const Interval& interval) const {
  return follows_workgroup_[without_casts(value)] && interval.is_tight() && !interval.is_exact();
}

Interval Intervals::of_remainder(const Value* dividend, const Interval& a, const Interval& b) const {
  const Scalar scalar = dividend->scalar();
  const Interval whole = *derive(Op::Rem, scalar, a, b);
  return counts_workgroups(dividend, a) && b.is_exact()
             ? within_one_period(whole, a.as(scalar), b.as(scalar).low)
             : whole;
}

std::optional<Interval> Intervals::of_input(const Inst& input) {
  const auto leaf = [&](Leaf op, int64_t most) {
    return precondition_.given({.op = op, .value = input.axis}, 0, most);
  };
  if (input.input == Input::NumWorkgroups) return Interval::exactly(leaf(Leaf::Count, UINT32_MAX));
  if (input.input == Input::WorkgroupId) {
    const Quantity last = leaf(Leaf::LastId, kMostFastWorkgroups - 1);
    return Interval{input.axis == 0 ? leaf(Leaf::FirstId, kMostFastWorkgroups - 1) : last, last, true, true,
                    true};
  }
  Interval local = Interval::of(ranges_.of(input.result()), precondition_);
  local.high_is_tight = true;
  return local;
}

void Intervals::arrive(const Inst& exit) {
  for (size_t i = 0; i < exit.operands.size(); ++i) {
    const Value* result = exit.target->results[i];
    if (!is_int32(result->scalar())) continue;
    const Interval given = of(exit.operands[i]);
    intervals_[result] = intervals_[result] ? either(*intervals_[result], given) : given;
  }
}

void Intervals::enter_loop(const Inst& loop) {
  if (!shapes_ || !shapes_->diverges(loop)) ranges_.enter_loop(loop);
  for (const Counter& counter : counters_of(loop)) {
    const std::optional<Quantity> trips = count_trips(counter);
    if (!trips) continue;
    // A grid-stride loop's counter starts at a value that depends on the workgroup id, but has the same limit
    // in every workgroup. Such a loop's induction variables do not drift.
    const bool is_steady = of(counter.variable.parameter).drifts == of(counter.limit).drifts;
    std::vector<std::pair<const Value*, Interval>> at_top;
    for (const InductionVariable& variable : induction_variables(loop)) {
      if (!variable.is_additive() || !is_int32(variable.parameter->scalar())) continue;
      const Interval stride = stride_of(variable);
      const auto after = [&](Quantity steps) {
        Interval reached = of(variable.first) + Interval{steps.like(0), steps} * stride;
        reached.drifts &= is_steady && variable.parameter != counter.variable.parameter &&
                          variable.parameter != counter.limit;
        return std::pair(variable.parameter, reached);
      };
      at_top.push_back(after(*trips));
      past_tests_[counter.test].push_back(after(max(*trips - 1, 0)));
    }
    for (const auto& [parameter, interval] : at_top) intervals_[parameter] = interval;
    return;
  }
}

/// The signed amount that each iteration adds to an additive induction variable.
Interval Intervals::stride_of(const InductionVariable& variable) {
  const Interval step = of(variable.step);
  return (variable.op == Op::Add ? step : *derive(Op::Neg, Scalar::I32, step, step)).as(Scalar::I32);
}

/// An upper bound on the trip count, from a counter's exit test. Adds to the precondition that the counter
/// moves towards its limit and does not wrap.
std::optional<Quantity> Intervals::count_trips(const Counter& counter) {
  const Scalar scalar = counter.limit->scalar();
  if (!is_int32(scalar)) return std::nullopt;
  const bool rises = counter.is_below_limit;
  const Interval stride = stride_of(counter.variable);
  const Interval first = of(counter.variable.first).as(scalar);
  const Interval limit = of(counter.limit).as(scalar);
  const Quantity shortest = rises ? stride.low : 0 - stride.high;
  const bool is_tight =
      rises ? first.low_is_tight && limit.high_is_tight : first.high_is_tight && limit.low_is_tight;
  if (!is_tight || !stride.is_tight() || shortest.most() < 1) return std::nullopt;

  const Quantity overshoot = rises ? limit.high - counter.gap + stride.high - highest_index(scalar)
                                   : lowest_index(scalar) - (limit.low + counter.gap + stride.low);
  if (overshoot.least() > 0) return std::nullopt;
  const Quantity distance = (rises ? limit.high - first.low : first.high - limit.low) - counter.gap;
  const Quantity trips = max(distance + shortest, 0) / max(shortest, 1);
  precondition_.require(shortest.like(1), shortest);
  precondition_.require(overshoot, overshoot.like(0));
  precondition_.require(trips, trips.like(kMostTrips));
  return min(trips, kMostTrips);
}

void Intervals::assume(const Inst& test, bool holds) {
  if (fallthrough_outcome(test) == holds) {
    for (const auto& [parameter, interval] : past_tests_[&test]) narrow(parameter, interval);
  }
  if (shapes_ && !shapes_->is_uniform(test.operands[0])) return;
  ranges_.assume(test.operands[0], holds);
  assume(test.operands[0], holds, 0);
}

void Intervals::assume(const Value* condition, bool holds, uint32_t depth) {
  if (const std::optional<Order> order = order_of(condition, holds);
      order && is_int32(order->lesser->scalar()))
    return assume_order(order->lesser, order->greater, order->gap);
  const bool is_negation = condition->made_by(Op::Not) != nullptr;
  if (depth == kDeepest || (!is_negation && !condition->made_by(holds ? Op::And : Op::Or))) return;
  for (const Value* operand : condition->def->operands) assume(operand, holds != is_negation, depth + 1);
}

// Keeps `low <= high` even if the condition is unsatisfiable, since the compile-time ranges of the Quantities
// rely on that.
void Intervals::assume_order(const Value* lesser, const Value* greater, int64_t gap) {
  Interval a = of(lesser).as(lesser->scalar());
  Interval b = of(greater).as(lesser->scalar());
  Quantity ceiling = b.high - gap;
  if (const ValueRange range = ranges_.of(lesser);
      range.known_low_bits() > 0 && range.known_low_bits() < 31) {
    const int64_t step = int64_t{1} << range.known_low_bits();
    ceiling = ceiling - ((ceiling - static_cast<int64_t>(range.ones & (step - 1))) & (step - 1));
  }
  const Quantity floor = a.low + gap;
  a.high = max(a.low, min(a.high, ceiling));
  a.high_is_tight |= b.high_is_tight;
  b.low = min(b.high, max(b.low, floor));
  b.low_is_tight |= a.low_is_tight;
  // Do not narrow a limit that is the same for all workgroups, so that it stays exact.
  if (!of(lesser).is_exact() || of(lesser).drifts) narrow(lesser, a);
  if (!of(greater).is_exact() || of(greater).drifts) narrow(greater, b);
}

void Intervals::narrow(const Value* value, const Interval& interval) {
  value = without_casts(value);
  assumptions_.push_back({value, std::exchange(intervals_[value], interval)});
}

void Intervals::forget(std::pair<size_t, size_t> mark) {
  ranges_.forget(mark.first);
  for (; assumptions_.size() > mark.second; assumptions_.pop_back())
    intervals_[assumptions_.back().value] = assumptions_.back().before;
}

}  // namespace lanework::passes
