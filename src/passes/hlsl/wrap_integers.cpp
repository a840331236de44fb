// DXC assumes that signed arithmetic never overflows, and SPIR-V leaves an oversized shift undefined.
#include "passes/hlsl/passes.h"
#include "passes/hlsl/ranges.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

bool may_overflow(const Inst& inst, const Ranges& ranges) {
  const ValueRange a = ranges.of(inst, 0);
  const Scalar scalar = inst.result()->scalar();
  if (inst.op == Op::Neg) return !holds(scalar, -a.low);
  const ValueRange b = ranges.of(inst, 1);
  for (const Integer x : {a.low, a.high}) {
    for (const Integer y : {b.low, b.high}) {
      const Integer exact = inst.op == Op::Add ? x + y : inst.op == Op::Sub ? x - y : x * y;
      if (!holds(scalar, exact)) return true;
    }
  }
  return false;
}

/// Converts to unsigned, undoing an earlier conversion if there is one, so that a chain of operations is
/// converted only at its ends.
Value* as_unsigned(Value* value, Builder& builder) {
  const Inst* cast = value->name.empty() ? value->made_by(Op::Convert) : nullptr;
  const Scalar wanted = unsigned_of(value->scalar());
  return cast && cast->operands[0]->scalar() == wanted ? cast->operands[0] : builder.convert(value, wanted);
}

Value* wrapped(const Inst& inst, Builder& builder) {
  const Scalar scalar = inst.result()->scalar();
  const Type* type = with_scalar(inst.result()->type, unsigned_of(scalar));
  Values operands;
  if (inst.op == Op::Neg) operands.push_back(builder.zero(scalar_type(type->scalar)));
  for (Value* operand : inst.operands) operands.push_back(as_unsigned(operand, builder));
  return builder.convert(builder.emit(inst.op == Op::Neg ? Op::Sub : inst.op, type, operands), scalar);
}

}  // namespace

void wrap_integers(Module& module) {
  const Ranges ranges(module);
  replace_all(module, [&](Inst& inst, Builder& builder) -> std::optional<Value*> {
    if (inst.op == Op::Shl || inst.op == Op::Shr) {
      const uint32_t most = bits_in(inst.result()->scalar()) - 1;
      if (!ranges.of(inst, 1).is_within(0, most))
        inst.operands[1] = builder.binary(Op::And, inst.operands[1], builder.u32(most));
    }
    const bool can_overflow = (inst.op >= Op::Add && inst.op <= Op::Mul) || inst.op == Op::Neg;
    if (!can_overflow || !is_signed(inst.result()->scalar()) || !may_overflow(inst, ranges))
      return std::nullopt;
    return wrapped(inst, builder);
  });
}

}  // namespace lanework::passes
