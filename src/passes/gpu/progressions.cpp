#include "passes/gpu/progressions.h"

#include <algorithm>
#include <array>

#include "ir/evaluate.h"

namespace lanework::passes {

using namespace ir;

Progressions::Progressions(const Inst& loop, Builder& before) : loop_(loop), before_(before) {
  const Block& body = loop.blocks[0];
  inside_.insert(body.parameters.begin(), body.parameters.end());
  walk(body, [&](const Inst& inst) { inside_.insert(inst.results.begin(), inst.results.end()); });
}

std::optional<Progressions::Progression> Progressions::of(Value* value) {
  if (!inside_.contains(value)) return Progression{value, nullptr};
  // The empty entry ends the search if a parameter's step leads back to it.
  if (const auto [entry, is_new] = known_.try_emplace(value); !is_new) return entry->second;
  const auto found = value->kind == Value::Kind::Parameter ? of_parameter(value) : of_operation(*value->def);
  return known_[value] = found;
}

Value* Progressions::invariant(Value* value) {
  const std::optional<Progression> progression = of(value);
  return progression && !progression->stride ? progression->first : nullptr;
}

std::optional<Progressions::Progression> Progressions::of_parameter(const Value* parameter) {
  const Block& body = loop_.blocks[0];
  const size_t index = std::ranges::find(body.parameters, parameter) - body.parameters.begin();
  const Inst* step = body.terminator()->operands[index]->made_by(Op::Add);
  if (!step || !is_integer(parameter->scalar()) || step->operands[0] != parameter) return std::nullopt;
  Value* stride = invariant(step->operands[1]);
  return stride ? std::optional(Progression{loop_.operands[index], stride}) : std::nullopt;
}

std::optional<Progressions::Progression> Progressions::of_operation(const Inst& inst) {
  const Type* type = inst.result()->type;
  if (inst.op == Op::ArrayLength) {
    Value* length = before_.emit(inst.op, type, {});
    length->def->place = inst.place;
    return Progression{length, nullptr};
  }
  if (!inst.is(kPrimitive)) return std::nullopt;
  Values firsts;
  Values strides;
  for (Value* operand : inst.operands) {
    const std::optional<Progression> progression = of(operand);
    if (!progression) return std::nullopt;
    firsts.push_back(progression->first);
    strides.push_back(progression->stride);
  }
  if (std::ranges::count(strides, nullptr) == std::ssize(strides))
    return Progression{emit(inst.op, type, firsts), nullptr};

  if (!is_integer(type->scalar)) return std::nullopt;
  if (inst.op == Op::Add || inst.op == Op::Sub || inst.op == Op::Bitcast) {
    std::ranges::replace(strides, nullptr, before_.zero(type));
  } else if (inst.op == Op::Mul && (!strides[0] || !strides[1])) {
    const size_t factor = strides[0] ? 1 : 0;
    strides[factor] = firsts[factor];
  } else {
    return std::nullopt;
  }
  return Progression{emit(inst.op, type, firsts), emit(inst.op, type, strides)};
}

/// Folds integers, so that a constant stride is seen to be one.
Value* Progressions::emit(Op op, const Type* type, Values operands) {
  if (!is_integer(type->scalar) || !std::ranges::all_of(operands, &Value::is_constant))
    return before_.emit(op, type, std::move(operands));
  std::array<Bits, 3> bits{};
  std::ranges::transform(operands, bits.begin(), &Value::bits);
  return before_.module().constant(type->scalar, evaluate(op, operands[0]->scalar(), type->scalar, bits));
}

}  // namespace lanework::passes
