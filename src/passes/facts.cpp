#include "passes/facts.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/limits.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint32_t kDeepestCondition = 8;

/// What a value reinterprets between i32 and u32, or null.
const Value* cast_source(const Value* value) {
  const Inst* cast = value->made_by(Op::Bitcast);
  return cast && is_integer(value->scalar()) && is_integer(cast->operands[0]->scalar()) ? cast->operands[0]
                                                                                        : nullptr;
}

bool may_exit_to(const Block& block, const Inst& target) {
  // Only a shallow look, to keep the cost linear; what it cannot see counts as an exit.
  return std::ranges::any_of(
      block.insts, [&](const Inst* inst) { return inst->target == &target || inst->is(kConstruct); });
}

}  // namespace

const Inst* step_of(const Inst& loop, size_t index) {
  const Block& body = loop.blocks[0];
  if (body.terminator()->op != Op::Repeat) return nullptr;
  const Value* next = body.terminator()->operands[index];
  if (next->kind != Value::Kind::Result || !next->def->is(kPrimitive) || next->def->operands.size() != 2)
    return nullptr;
  return next->def->operands[0] == body.parameters[index] ? next->def : nullptr;
}

Fact bits_kept_by_steps(const Inst& step, const Fact& first, const Fact& amount) {
  Fact fact = Fact::unknown(step.result()->scalar());
  if (step.op != Op::Add && step.op != Op::Sub) return fact;
  const auto untouched = static_cast<uint32_t>((uint64_t{1} << std::countr_one(amount.zeros)) - 1);
  fact.zeros = first.zeros & untouched;
  fact.ones = first.ones & untouched;
  return fact;
}

std::optional<bool> outcome_to_go_on(const Inst& inst) {
  if (inst.op != Op::If) return std::nullopt;
  for (const size_t side : {0, 1}) {
    if (inst.blocks[side].insts.front()->target == &inst && !may_exit_to(inst.blocks[1 - side], inst))
      return side == 0;
  }
  return std::nullopt;
}

SideTable<Inst, bool> find_short_loops(const Module& module) {
  constexpr int64_t kMostTrips = 4096;
  SideTable<Inst, bool> is_short;
  Facts facts(module);
  const Inst* innermost = nullptr;
  walk(module.entry().body, [&](const Inst& inst) {
    if (!inst.is(kConstruct)) facts.define(inst);
    if (inst.op == Op::Loop) facts.enter_loop(*(innermost = &inst));
    if (inst.op != Op::Repeat || inst.target != innermost) return;
    for (size_t i = 0; i < inst.operands.size(); ++i) {
      const Inst* step = step_of(*innermost, i);
      if (!step || step->op != Op::Add || !is_integer(step->result()->scalar())) continue;
      const Fact range = facts.of(step->operands[0]);
      const Fact amount = facts.of(step->operands[1]);
      is_short[innermost] |= amount.is_constant() && amount.low != 0 && range.high - range.low <= kMostTrips;
    }
  });
  return is_short;
}

Fact Facts::of(const Value* value) const {
  if (value->is_constant()) return Fact::exactly(value->scalar(), value->bits());
  const Fact own = facts_[value].value_or(Fact::unknown(value->scalar()));
  // More may have been assumed of a cast's source since the cast was made.
  const Value* source = cast_source(value);
  if (!source || !facts_[source]) return own;
  return both(value->scalar(), own,
              derive(Op::Bitcast, source->scalar(), value->scalar(), {&*facts_[source], 1}));
}

Fact Facts::of(Op op, Scalar result, const Values& operands) const {
  std::array<Fact, 3> known;
  std::ranges::transform(operands, known.begin(), [&](const Value* operand) { return of(operand); });
  return derive(op, operands[0]->scalar(), result, {known.data(), operands.size()});
}

void Facts::define(const Inst& inst) {
  if (inst.is(kPrimitive)) {
    set(inst.result(), of(inst.op, inst.result()->scalar(), inst.operands));
  } else if (inst.op == Op::Input) {
    set(inst.result(), of_input(inst));
  } else if (inst.op == Op::ArrayLength) {
    set(inst.result(),
        Fact::between(Scalar::U32, 1, static_cast<int64_t>(limits::kBindingBytes / inst.place.scale)));
  }
}

Fact Facts::of_input(const Inst& input) const {
  switch (input.input) {
    case Input::LocalInvocationId:
      return Fact::between(Scalar::U32, 0, module_.workgroup_size[input.axis] - 1);
    case Input::LocalInvocationIndex: return Fact::between(Scalar::U32, 0, module_.invocations() - 1);
    default: return Fact::unknown(Scalar::U32);
  }
}

void Facts::enter_loop(const Inst& loop) {
  for (size_t i = 0; i < loop.operands.size(); ++i) {
    const Value* parameter = loop.blocks[0].parameters[i];
    const Inst* step = step_of(loop, i);
    if (!step || !is_integer(parameter->scalar())) continue;
    const Fact low_bits = bits_kept_by_steps(*step, of(loop.operands[i]), of(step->operands[1]));
    set(parameter, both(parameter->scalar(), low_bits, range_of_parameter(loop, i)));
  }
}

// A value defined inside the loop has no fact yet, so whatever is known of the step and the bounds holds in
// every iteration.
Fact Facts::range_of_parameter(const Inst& loop, size_t index) const {
  const Value* parameter = loop.blocks[0].parameters[index];
  const Scalar scalar = parameter->scalar();
  const Fact any = Fact::unknown(scalar);
  const Fact first = of(loop.operands[index]);
  const Inst* step = step_of(loop, index);
  if (step->op == Op::Shr || step->op == Op::Div) {
    return first.low >= 0 && of(step->operands[1]).low >= 0 ? Fact::between(scalar, 0, first.high) : any;
  }

  // Guess that the parameter moves one way from its start. The guess is right if a step keeps it true.
  const Fact repeating = range_when_repeating(loop, parameter);
  for (const Fact& guess :
       {Fact::between(scalar, first.low, any.high), Fact::between(scalar, any.low, first.high)}) {
    const std::array operands{both(scalar, guess, repeating), of(step->operands[1])};
    const Fact next = derive(step->op, scalar, scalar, operands);
    const bool says_something = guess.low > any.low || guess.high < any.high;
    if (says_something && next.is_within(guess.low, guess.high))
      return Fact::between(scalar, std::min(first.low, next.low), std::max(first.high, next.high));
  }
  return any;
}

/// What the tests in a loop's own block let through to its end.
Fact Facts::range_when_repeating(const Inst& loop, const Value* parameter) const {
  Fact range = Fact::unknown(parameter->scalar());
  for (const Inst* inst : loop.blocks[0].insts) {
    const std::optional<bool> outcome = outcome_to_go_on(*inst);
    const Value* condition = outcome ? inst->operands[0] : nullptr;
    if (!condition || (!condition->made_by(Op::Lt) && !condition->made_by(Op::Le))) continue;
    const Inst& test = *condition->def;
    const Value* lesser = test.operands[*outcome ? 0 : 1];
    const Value* greater = test.operands[*outcome ? 1 : 0];
    const int64_t gap = (test.op == Op::Lt) == *outcome ? 1 : 0;
    if (lesser == parameter) range.high = std::min(range.high, of(greater).high - gap);
    if (greater == parameter) range.low = std::max(range.low, of(lesser).low + gap);
  }
  return Fact::between(parameter->scalar(), range.low, range.high);
}

void Facts::assume(const Value* condition, bool holds, uint32_t depth) {
  narrow(condition, Fact::exactly(Scalar::Bool, holds));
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
  } else if (op == Op::Lt || op == Op::Le) {
    assume_order(holds ? a : b, holds ? b : a, (op == Op::Lt) == holds ? 1 : 0);
  } else if (op == Op::Gt || op == Op::Ge) {
    assume_order(holds ? b : a, holds ? a : b, (op == Op::Gt) == holds ? 1 : 0);
  } else if (op == (holds ? Op::Eq : Op::Ne)) {
    narrow(a, of(b));
    narrow(b, of(a));
    if (of(b).is_constant() && of(b).low == 0) assume_bits_clear(a, UINT32_MAX, depth);
  } else if (op == Op::Eq || op == Op::Ne) {
    assume_unequal(a, of(b));
  }
}

void Facts::assume_bits_clear(const Value* value, uint32_t bits, uint32_t depth) {
  Fact fact = Fact::unknown(value->scalar());
  fact.zeros = bits;
  narrow(value, fact);
  if (depth == kDeepestCondition) return;
  if (const Inst* masking = value->made_by(Op::And); masking && masking->operands[1]->is_constant())
    assume_bits_clear(masking->operands[0], bits & masking->operands[1]->bits(), depth + 1);
  for (size_t side = 0; side < 2 && value->made_by(Op::Or); ++side)
    assume_bits_clear(value->def->operands[side], bits, depth + 1);
}

void Facts::assume_order(const Value* lesser, const Value* greater, int64_t gap) {
  const Scalar scalar = lesser->scalar();
  const Fact any = Fact::unknown(scalar);
  narrow(lesser, Fact::between(scalar, any.low, of(greater).high - gap));
  narrow(greater, Fact::between(scalar, of(lesser).low + gap, any.high));
}

void Facts::assume_unequal(const Value* value, const Fact& other) {
  if (!other.is_constant()) return;
  const Fact fact = of(value);
  narrow(value, Fact::between(value->scalar(), fact.low + (fact.low == other.low ? 1 : 0),
                              fact.high - (fact.high == other.low ? 1 : 0)));
}

void Facts::narrow(const Value* value, Fact fact) {
  while (!value->is_constant()) {
    fact = both(value->scalar(), of(value), fact);
    assumptions_.push_back({value, std::exchange(facts_[value], fact)});
    const Value* source = cast_source(value);
    if (!source) return;
    fact = derive(Op::Bitcast, value->scalar(), source->scalar(), {&fact, 1});
    value = source;
  }
}

void Facts::forget(size_t mark) {
  for (; assumptions_.size() > mark; assumptions_.pop_back())
    facts_[assumptions_.back().value] = assumptions_.back().before;
}

}  // namespace lanework::passes
