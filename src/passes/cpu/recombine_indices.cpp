// Generated kernels cut a flat index into coordinates, and then multiply those back into an address. The
// coordinates are the digits of a mixed-radix number, and adjacent digits with adjacent weights are one
// digit.
#include <algorithm>
#include <bit>
#include <optional>

#include "passes/affine.h"
#include "passes/cpu/passes.h"
#include "passes/emitter.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint64_t kAllOfU32 = uint64_t{1} << 32;

/// `number / unit % radix * weight`, in u32. A radix of 0 stands for no remainder.
struct Digit {
  Value* number = nullptr;
  uint64_t unit = 1;
  uint64_t radix = 0;
  uint32_t weight = 1;
};

/// The divisor of an unsigned division or remainder by a constant, or 0 for any other value.
uint64_t divisor_of(const Value* value) {
  const Inst* inst = value->kind == Value::Kind::Result ? value->def : nullptr;
  if (!inst || value->scalar() != Scalar::U32 || inst->operands.size() != 2 ||
      !inst->operands[1]->is_constant())
    return 0;
  const Bits constant = inst->operands[1]->bits();
  if (inst->op == Op::Shr) return uint64_t{1} << constant % 32;
  if (inst->op == Op::And) return std::has_single_bit(constant + 1) ? (constant + 1) % kAllOfU32 : 0;
  return inst->op == Op::Div || inst->op == Op::Rem ? constant : 0;
}

Digit digit_of(Value* value, uint32_t depth = 0) {
  constexpr uint32_t kDeepest = 8;
  const uint64_t divisor = divisor_of(value);
  if (divisor == 0 || depth == kDeepest) return {value};
  Digit digit = digit_of(value->def->operands[0], depth + 1);
  if (digit.radix % divisor != 0 || digit.unit * divisor >= kAllOfU32) digit = {value->def->operands[0]};
  if (value->made_by(Op::Rem) || value->made_by(Op::And)) return {digit.number, digit.unit, divisor};
  return {digit.number, digit.unit * divisor, digit.radix / divisor};
}

std::optional<Digit> joined(const Digit& low, const Digit& high) {
  if (low.number != high.number) return std::nullopt;
  if (low.unit == high.unit && low.radix == high.radix)
    return Digit{low.number, low.unit, low.radix, low.weight + high.weight};
  const bool is_next = low.radix != 0 && high.unit == low.unit * low.radix &&
                       high.weight == static_cast<uint32_t>(low.weight * low.radix);
  if (!is_next || low.radix * high.radix >= kAllOfU32) return std::nullopt;
  return Digit{low.number, low.unit, low.radix * high.radix, low.weight};
}

bool join_any(std::vector<Digit>& digits) {
  for (Digit& low : digits) {
    for (auto high = digits.begin(); high != digits.end(); ++high) {
      if (const std::optional<Digit> both = &low == &*high ? std::nullopt : joined(low, *high)) {
        low = *both;
        digits.erase(high);
        return true;
      }
    }
  }
  return false;
}

Value* recombined(Value* index, Builder& builder) {
  const AffineForm form = affine_form(index, {});
  std::vector<Digit> digits;
  bool divides = false;
  for (const AffineForm::Term& term : form.terms) {
    digits.emplace_back(digit_of(term.factors[0])).weight = term.coefficient;
    divides |= digits.back().unit != 1;
  }
  if (!divides || !join_any(digits)) return nullptr;
  while (join_any(digits)) {
  }
  Emitter emit(builder);
  const auto constant = [&](uint64_t number) { return emit(builder.u32(static_cast<uint32_t>(number))); };
  Number sum = constant(0);
  for (const auto& [number, unit, radix, weight] : digits) {
    const Number quotient = emit(number).as(Scalar::U32) / constant(unit);
    sum = sum + (radix == 0 ? quotient : quotient(Op::Rem, {constant(radix)})) * constant(weight);
  }
  return Emitter::value((sum + constant(form.constant)).as(index->scalar()));
}

}  // namespace

bool recombine_indices(Module& module) {
  SideTable<Value, bool> is_index;
  walk(module.entry().body, [&](const Inst& inst) {
    if (is_access(inst)) is_index[inst.operands[0]] = true;
  });
  Substitution values;
  bool changed = false;
  rebuild_all(module, module.entry().body, [&](Inst& inst, Builder& builder) {
    values.apply(inst.operands);
    keep(inst, builder);
    if (Value* index =
            inst.is(kPrimitive) && is_index[inst.result()] ? recombined(inst.result(), builder) : nullptr) {
      values.set(inst.result(), index);
      changed = true;
    }
  });
  return changed;
}

}  // namespace lanework::passes
