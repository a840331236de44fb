#include "passes/gpu/recurrences.h"

#include <algorithm>
#include <array>

#include "ir/evaluate.h"
#include "passes/affine.h"
#include "passes/loops.h"

namespace lanework::passes {

using namespace ir;

Recurrences::Recurrences(const Inst& loop, Builder& before) : before_(before) {
  const Block& body = loop.blocks[0];
  varying_.insert(body.parameters.begin(), body.parameters.end());
  for (size_t i = 0; i < body.parameters.size(); ++i) firsts_[body.parameters[i]] = loop.operands[i];
  walk(body, [&](const Inst& inst) {
    const bool is_fixed =
        (inst.is(kPrimitive) || inst.op == Op::ArrayLength) &&
        std::ranges::all_of(inst.operands, [&](const Value* operand) { return is_invariant(operand); });
    for (const Value* result : inst.results) firsts_[result] = nullptr;
    if (!is_fixed) varying_.insert(inst.results.begin(), inst.results.end());
  });
}

std::optional<Recurrences::Recurrence> Recurrences::of(Value* value) {
  if (is_invariant(value)) return Recurrence{in_first_trip(value), nullptr};
  Value* stride = is_int32(value->scalar()) ? stride_of(value) : nullptr;
  return stride ? std::optional(Recurrence{in_first_trip(value), stride}) : std::nullopt;
}

/// Emits the value's stride. Returns null unless every varying term is an induction variable times loop
/// invariants.
Value* Recurrences::stride_of(Value* value) {
  const auto [known, is_new] = strides_.try_emplace(value);
  if (!is_new) return known->second;
  const Type* u32 = scalar_type(Scalar::U32);
  const AffineForm::Rules rules{[&](const Inst& inst) { return !is_invariant(inst.result()); },
                                [&](const Value* scale) { return is_invariant(scale); }};
  Value* total = before_.u32(0);
  for (AffineForm::Term& term : affine_form(value, rules).terms) {
    if (is_invariant(term.factors[0])) continue;
    const std::optional<InductionVariable> variable = as_induction_variable(term.factors[0]);
    if (!variable || variable->op != Op::Add || !is_invariant(variable->step)) return nullptr;
    term.factors[0] = variable->step;
    Value* product = before_.u32(term.coefficient);
    for (Value* factor : term.factors)
      product = emit(Op::Mul, u32, {emit(Op::Bitcast, u32, {in_first_trip(factor)}), product});
    total = emit(Op::Add, u32, {product, total});
  }
  return known->second = total;
}

/// Emits the value as it is in the first iteration. It must be loop-invariant or have a stride.
Value* Recurrences::in_first_trip(Value* value) {
  const auto found = firsts_.find(value);
  if (found == firsts_.end()) return value;
  if (found->second) return found->second;
  Values operands = value->def->operands;
  for (Value*& operand : operands) operand = in_first_trip(operand);
  Value* first = emit(value->def->op, value->type, std::move(operands));
  if (first->made_by(Op::ArrayLength)) first->def->place = value->def->place;
  return found->second = first;
}

/// Emits an operation with constant folding of integers, so that callers can recognise a constant stride.
Value* Recurrences::emit(Op op, const Type* type, Values operands) {
  if (!is_integer(type->scalar) || operands.empty() || !std::ranges::all_of(operands, &Value::is_constant))
    return before_.emit(op, type, std::move(operands));
  std::array<Bits, 3> bits{};
  std::ranges::transform(operands, bits.begin(), &Value::bits);
  return before_.module().constant(type->scalar, evaluate(op, operands[0]->scalar(), type->scalar, bits));
}

}  // namespace lanework::passes
