// DXC takes it that signed arithmetic never overflows, and SPIR-V leaves an oversized shift undefined.
#include "passes/hlsl/passes.h"
#include "passes/hlsl/ranges.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

bool may_overflow(const Inst& inst, const Ranges& ranges) {
  const Fact a = ranges.of(inst, 0);
  if (inst.op == Op::Neg) return a.low == INT32_MIN;
  const Fact b = ranges.of(inst, 1);
  for (const int64_t x : {a.low, a.high}) {
    for (const int64_t y : {b.low, b.high}) {
      const int64_t exact = inst.op == Op::Add ? x + y : inst.op == Op::Sub ? x - y : x * y;
      if (exact < INT32_MIN || exact > INT32_MAX) return true;
    }
  }
  return false;
}

/// A chain of operations is converted only at its ends.
Value* as_unsigned(Value* value, Builder& builder) {
  const Inst* cast = value->name.empty() ? value->made_by(Op::Convert) : nullptr;
  return cast && cast->operands[0]->scalar() == Scalar::U32 ? cast->operands[0]
                                                            : builder.convert(value, Scalar::U32);
}

Value* wrapped(const Inst& inst, Builder& builder) {
  const Type* type = with_scalar(inst.result()->type, Scalar::U32);
  Values operands;
  if (inst.op == Op::Neg) operands.push_back(builder.u32(0));
  for (Value* operand : inst.operands) operands.push_back(as_unsigned(operand, builder));
  return builder.convert(builder.emit(inst.op == Op::Neg ? Op::Sub : inst.op, type, operands), Scalar::I32);
}

}  // namespace

void wrap_integers(Module& module) {
  const Ranges ranges(module);
  replace_all(module, [&](Inst& inst, Builder& builder) -> std::optional<Value*> {
    if ((inst.op == Op::Shl || inst.op == Op::Shr) && !ranges.of(inst, 1).is_within(0, 31))
      inst.operands[1] = builder.binary(Op::And, inst.operands[1], builder.u32(31));
    const bool can_overflow = (inst.op >= Op::Add && inst.op <= Op::Mul) || inst.op == Op::Neg;
    if (!can_overflow || inst.result()->scalar() != Scalar::I32 || !may_overflow(inst, ranges))
      return std::nullopt;
    return wrapped(inst, builder);
  });
}

}  // namespace lanework::passes
