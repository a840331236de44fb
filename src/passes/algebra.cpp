#include "passes/algebra.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>

#include "ir/evaluate.h"
#include "passes/affine.h"
#include "passes/rewrite.h"
#include "passes/small_power.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// The rules for one instruction, `a op b`. For a unary primitive, b is a.
class Rules {
 public:
  Rules(const Inst& inst, const RangeAnalysis& ranges, Emitter& emit)
      : inst_(inst),
        ranges_(ranges),
        emit_(emit),
        a_(inst.operands[0]),
        b_(inst.operands[inst.operands.size() > 1 ? 1 : 0]),
        result_(inst.result()->scalar()) {}

  Value* apply() {
    if (Value* folded = fold()) return folded;
    if (inst_.op == Op::Select) return select();
    if (inst_.op == Op::Convert || inst_.op == Op::Bitcast) return conversion();
    if (is_float(a_->scalar())) return on_floats();
    if (a_->scalar() == Scalar::Bool) return on_bools();
    if (Value* simpler = on_integers()) return simpler;
    if (Value* simpler = b_->is_constant() ? with_constant(b_->bits()) : nullptr) return simpler;
    return bits_in(a_->scalar()) == 64 ? in_32_bits() : nullptr;
  }

 private:
  static Value* value(Number number) { return Emitter::value(number); }
  Value* constant(Bits bits) const { return Emitter::value(emit_.constant(result_, bits)); }
  Number a() const { return emit_(a_); }
  Number b() const { return emit_(b_); }

  // Inexact primitives are not folded, so that a constant operand gives the same result as a run-time one.
  Value* fold() const {
    if (!inst_.is(kInexact) && std::ranges::all_of(inst_.operands, &Value::is_constant)) {
      std::array<Bits, 3> bits{};
      std::ranges::transform(inst_.operands, bits.begin(), &Value::bits);
      return constant(evaluate(inst_.op, a_->scalar(), result_, bits));
    }
    const ValueRange range = ranges_.of(inst_.op, result_, inst_.operands);
    return range.is_constant() ? constant(range.bits()) : nullptr;
  }

  Value* select() const {
    Value* condition = inst_.operands[2];
    if (condition->is_constant()) return condition->bits() != 0 ? b_ : a_;
    if (a_ == b_) return a_;
    if (const Inst* negation = condition->made_by(Op::Not))
      return value(choose(emit_(negation->operands[0]), a(), b()));
    if (result_ != Scalar::Bool) return nullptr;
    const Number test = emit_(condition);
    if (a_->is_constant()) return value(a_->bits() != 0 ? ~test | b() : test & b());
    if (b_->is_constant()) return value(b_->bits() != 0 ? test | a() : ~test & a());
    return nullptr;
  }

  Value* conversion() const {
    const Scalar from = a_->scalar();
    if (from == result_) return a_;
    if (const Inst* earlier = a_->made_by(inst_.op)) {
      const Scalar first = earlier->operands[0]->scalar();
      const bool widened_a_float = is_float(first) && is_float(from) && bits_in(from) > bits_in(first);
      if (first == result_ && (inst_.op == Op::Bitcast || first == Scalar::Bool || widened_a_float))
        return earlier->operands[0];
    }
    if (inst_.op == Op::Bitcast) return nullptr;
    if (is_integer(from) && is_integer(result_)) return between_integers();
    if (is_integer(from) && bits_in(from) == 64 && ranges_.of(a_).fits(Scalar::I32))
      return value(a().to(Scalar::I32).to(result_));
    // Prefer the signed conversion, since only that is a single instruction on every target.
    if (from == Scalar::U32 && is_float(result_) && ranges_.of(a_).high <= INT32_MAX)
      return value(a().as(Scalar::I32).to(result_));
    return nullptr;
  }

  Value* between_integers() const {
    const Scalar from = a_->scalar();
    if (bits_in(from) == bits_in(result_)) return value(a().as(result_));
    if (const Inst* earlier = a_->made_by(Op::Convert);
        earlier && is_integer(earlier->operands[0]->scalar())) {
      const Number original = emit_(earlier->operands[0]);
      if (bits_in(result_) < bits_in(from) || ranges_.of(earlier->operands[0]).fits(from))
        return value(original.to(result_));
      if (is_unsigned(from) && bits_in(original.scalar()) == bits_in(result_))
        return value(original.as(result_) & emit_(constant(all_ones(from))));
    }
    if (bits_in(from) != 64 || !is_widened_arithmetic(a_) || a_->made_by(Op::Convert)) return nullptr;
    // The low bits of such a result depend only on the low bits of its operands.
    const Inst& wide = *a_->def;
    const Number left = emit_(wide.operands[0]).to(widened(result_));
    if (wide.op == Op::Bitcast) return value(left.to(result_));
    return value(left(wide.op, {emit_(wide.operands[1]).to(widened(result_))}).to(result_));
  }

  /// Whether a 64-bit value is a shallow tree of adds, multiplies and bitwise operations whose leaves are
  /// constants or extended narrower integers.
  static bool is_widened_arithmetic(const Value* value, uint32_t depth = 0) {
    constexpr uint32_t kDeepest = 6;
    if (value->is_constant()) return true;
    if (value->made_by(Op::Convert)) return !is_float(value->def->operands[0]->scalar());
    const bool is_logic = value->made_by(Op::And) || value->made_by(Op::Or) || value->made_by(Op::Xor);
    return depth < kDeepest && (is_logic || is_affine_operation(value)) &&
           std::ranges::all_of(
               value->def->operands,
               [&](const Value* operand) { return is_widened_arithmetic(operand, depth + 1); });
  }

  /// Narrows a 64-bit operation whose operands fit in 32 bits. A division is slow enough that this always
  /// pays; other operations are narrowed only if the truncations will fold away.
  Value* in_32_bits() const {
    const Op op = inst_.op;
    const bool is_shift = op == Op::Shr && b_->is_constant() && b_->bits() < 32;
    const bool is_cheap = is_shift || is_comparison(op) || op == Op::Min || op == Op::Max;
    if (op != Op::Div && op != Op::Rem &&
        !(is_cheap && is_widened_arithmetic(a_) && is_widened_arithmetic(b_)))
      return nullptr;
    const ValueRange range = either(ranges_.of(a_), ranges_.of(b_));
    const Scalar narrow = range.low < 0 ? Scalar::I32 : Scalar::U32;
    if (!range.is_within(-INT32_MAX, highest_integer(narrow))) return nullptr;
    const Number right = is_shift ? b() : b().to(narrow);
    return value(a().to(narrow).apply(op, is_comparison(op) ? Scalar::Bool : narrow, {right}).to(result_));
  }

  Value* on_floats() const {
    if (inst_.op == Op::Neg && a_->made_by(Op::Neg)) return a_->def->operands[0];
    if (!b_->is_constant()) return nullptr;
    const double number = to_double(b_->scalar(), b_->bits());
    if (inst_.op == Op::Mul && number == 1) return a_;
    if (inst_.op == Op::Pow && is_small_power(number)) {
      return value(number == 0 ? a().like(1)
                               : power_by_squaring(a(), static_cast<uint32_t>(number), std::multiplies()));
    }
    int exponent = 0;
    const bool is_power_of_two = std::abs(std::frexp(number, &exponent)) == 0.5;
    const bool has_exact_inverse = is_power_of_two && std::abs(exponent) < exponent_bias(b_->scalar()) - 1;
    return inst_.op == Op::Div && has_exact_inverse ? value(a() * (1 / number)) : nullptr;
  }

  Value* on_bools() const {
    if (inst_.op == Op::Not) return negation();
    if (inst_.op == Op::And || inst_.op == Op::Or) return a_ == b_ || b_->is_constant() ? a_ : nullptr;
    if (!b_->is_constant()) return nullptr;
    return (inst_.op == Op::Eq) == (b_->bits() != 0) ? a_ : value(~a());
  }

  Value* negation() const {
    if (a_->made_by(Op::Not)) return a_->def->operands[0];
    if (a_->kind != Value::Kind::Result || !is_comparison(a_->def->op)) return nullptr;
    const Number x = emit_(a_->def->operands[0]);
    const Number y = emit_(a_->def->operands[1]);
    if (a_->def->op == Op::Eq) return value(x != y);
    if (a_->def->op == Op::Ne) return value(x == y);
    if (is_float(x.scalar())) return nullptr;
    return value(a_->def->op == Op::Lt ? y <= x : y < x);
  }

  Value* on_integers() const {
    const ValueRange x = ranges_.of(a_);
    const ValueRange y = ranges_.of(b_);
    switch (inst_.op) {
      case Op::Add: return recombined(a_, b_) ? recombined(a_, b_) : recombined(b_, a_);
      case Op::Mul:
        if (Value* product = times_divisor(a_, b_)) return product;
        return times_divisor(b_, a_);
      case Op::Sub:
      case Op::Xor:
      case Op::Ne: return a_ == b_ ? constant(0) : nullptr;
      case Op::Lt: return a_ == b_ ? constant(0) : compare_by_runs(y);
      case Op::Eq:
      case Op::Le: return a_ == b_ ? constant(1) : nullptr;
      case Op::And: return a_ == b_ || (x.zeros | y.ones) == all_ones(result_) ? a_ : nullptr;
      // An or of disjoint bits becomes an add, through which the shape analysis can track lane patterns.
      case Op::Or: return (x.zeros | y.zeros) == all_ones(result_) ? value(a() + b()) : nullptr;
      case Op::Min: return x.high <= y.low ? a_ : y.high <= x.low ? b_ : nullptr;
      case Op::Max: return x.low >= y.high ? a_ : y.low >= x.high ? b_ : nullptr;
      case Op::Abs: return x.low >= 0 ? a_ : nullptr;
      case Op::Rem: return x.low >= 0 && x.high < y.low ? a_ : nullptr;
      default: return nullptr;
    }
  }

  /// Rewrites `4i + 3 < 4n` to the equivalent `4i < 4n`, so that adjacent elements share one bounds check.
  Value* compare_by_runs(const ValueRange& limit) const {
    const Inst* sum = (a_->made_by(Op::Bitcast) ? a_->def->operands[0] : a_)->made_by(Op::Add);
    if (!sum || !is_integer(sum->result()->scalar()) || !sum->operands[1]->is_constant() ||
        !b_->made_by(Op::ArrayLength))
      return nullptr;
    const Bits clear = ranges_.of(sum->operands[0]).zeros & limit.zeros;
    const Bits within_run = sum->operands[1]->bits() & clear & ~(clear + 1);
    if (within_run == 0) return nullptr;
    const Number start =
        emit_(Emitter::value(emit_.constant(sum->result()->scalar(), sum->operands[1]->bits() - within_run)));
    return value((emit_(sum->operands[0]) + start).as(a_->scalar()) < b());
  }

  /// x / c * c + x % c = x, as when a flat index picks an element of a tile.
  static Value* recombined(const Value* rows, const Value* column) {
    const Inst* remainder = column->made_by(Op::Rem);
    const Inst* product = rows->made_by(Op::Mul);
    const Inst* quotient = product ? product->operands[0]->made_by(Op::Div) : nullptr;
    if (!remainder || !quotient || quotient->operands != remainder->operands) return nullptr;
    const Value* divisor = remainder->operands[1];
    return divisor == product->operands[1] && divisor->is_constant() && divisor->bits() != 0
               ? remainder->operands[0]
               : nullptr;
  }

  /// HLSL's quotient is `max(x / d, min(d, 1) - 1)`, so that it is all ones if d is 0. When it is multiplied
  /// by d, the max has no effect and is dropped.
  Value* times_divisor(const Value* quotient, Value* divisor) const {
    const Inst* raised = result_ == Scalar::U32 ? quotient->made_by(Op::Max) : nullptr;
    const Inst* ones = raised ? raised->operands[1]->made_by(Op::Add) : nullptr;
    const Inst* least =
        ones && is_constant(ones->operands[1], UINT32_MAX) ? ones->operands[0]->made_by(Op::Min) : nullptr;
    if (!least || least->operands[0] != divisor || !is_constant(least->operands[1], 1)) return nullptr;
    return value(emit_(raised->operands[0]) * emit_(divisor));
  }

  Value* with_constant(Bits c) const {
    const bool is_plain_power = std::has_single_bit(c) && ranges_.of(b_).low > 0;
    const ValueRange x = ranges_.of(a_);
    switch (inst_.op) {
      case Op::Add: return c == 0 ? a_ : merge_constants();
      case Op::Sub: return value(a() + (0 - b()));
      case Op::Mul: return c == 1 ? a_ : merge_constants();
      case Op::And: return merge_constants();
      case Op::Xor: return c == 0 ? a_ : merge_constants();
      case Op::Shl: return value(a() * emit_(constant(Bits{1} << c % bits_in(result_))));
      case Op::Shr: return c % bits_in(result_) == 0 ? a_ : nullptr;
      case Op::Div:
        if (c <= 1) return a_;
        if (Value* part = taken_apart(c)) return part;
        return is_plain_power && (x.low >= 0 || (~x.zeros & (c - 1)) == 0) ? value(a() >> std::countr_zero(c))
                                                                           : nullptr;
      case Op::Rem:
        if (Value* part = taken_apart(c)) return part;
        return is_plain_power && x.low >= 0 ? value(a() & emit_(constant(c - 1))) : nullptr;
      default: return nullptr;
    }
  }

  /// (x * c + y) / c = x and (x * c + y) % c = y, if y < c and nothing wraps.
  Value* taken_apart(Bits c) const {
    const Inst* sum = is_int32(result_) && c <= INT32_MAX ? without_casts(a_)->made_by(Op::Add) : nullptr;
    for (size_t side = 0; side < 2 && sum && c != 0; ++side) {
      const Inst* rows = sum->operands[side]->made_by(Op::Mul);
      Value* column = sum->operands[1 - side];
      if (rows && is_constant(rows->operands[1], c) && ranges_.of(column).is_within(0, c - 1) &&
          ranges_.of(rows->operands[0]).is_within(0, static_cast<Integer>(INT32_MAX / c) - 1))
        return value(emit_(inst_.op == Op::Div ? rows->operands[0] : column).as(result_));
    }
    return nullptr;
  }

  /// (x op c) op d = x op (c op d)
  Value* merge_constants() const {
    const Inst* inner = a_->made_by(inst_.op);
    if (!inner || !inner->operands[1]->is_constant()) return nullptr;
    return value(emit_(inner->operands[0])(inst_.op, {emit_(inner->operands[1])(inst_.op, {b()})}));
  }

  const Inst& inst_;
  const RangeAnalysis& ranges_;
  Emitter& emit_;
  Value* a_;
  Value* b_;
  Scalar result_;
};

}  // namespace

Value* simpler_form(const Inst& inst, const RangeAnalysis& ranges, Emitter& emit) {
  return Rules(inst, ranges, emit).apply();
}

}  // namespace lanework::passes
