#include "front/tile_ir/arithmetic.h"

#include <cmath>
#include <limits>

#include "base/fault.h"

namespace lanework::tile_ir {
namespace {

using ir::Op;
using Terms = std::span<const Term>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

// Integers.

/// Interprets an integer that has no sign. An i1 is widened, so that arithmetic accepts it.
Term with_sign(Term x, bool is_signed) {
  if (x.scalar() != Scalar::Bool) return is_signed ? x : x.bits();
  return is_signed ? -x.to(Scalar::I8) : x.to(Scalar::U8);
}

/// Keeps the low bits.
Term truncated(Term x, Scalar to) { return to == Scalar::Bool && x.scalar() != to ? (x & 1) != 0 : x.to(to); }

Term divide(Term a, Term b, Rounding rounding) {
  const Term quotient = a / b;
  if (rounding != Rounding::Down && rounding != Rounding::Up) return quotient;
  const Term rest = a - quotient * b;
  const Term is_inexact = rest != 0;
  if (is_unsigned(a.scalar()))
    return rounding == Rounding::Up ? quotient + is_inexact.to(a.scalar()) : quotient;
  const Term is_negative = (rest ^ b) < 0;
  return rounding == Rounding::Down ? quotient - (is_inexact & is_negative).to(a.scalar())
                                    : quotient + (is_inexact & ~is_negative).to(a.scalar());
}

Term multiply_high(Term a, Term b) {
  const uint32_t bits = bits_in(a.scalar());
  if (bits < 64) {
    const Scalar twice = integer_of(std::max(2 * bits, 32U), false);
    const Term wide = a.to(twice);
    return wide * b.to(twice) >> bits;
  }
  const std::array halves{a & UINT32_MAX, a >> 32, b & UINT32_MAX, b >> 32};
  const Term lowest = halves[0] * halves[2] >> 32;
  const Term middle = halves[1] * halves[2] + lowest;
  const Term carried = middle & UINT32_MAX;
  const Term other = halves[0] * halves[3] + carried;
  const Term highest = halves[1] * halves[3];
  const Term nearly = highest + (middle >> 32);
  return nearly + (other >> 32);
}

/// As on NVIDIA's GPUs, a count that passes the width shifts every bit out.
Term shift(Op op, Term x, Term count) {
  const double last = bits_in(x.scalar()) - 1;
  if (op == Op::Shr && is_signed(x.scalar())) return x(op, {min(count, count.like(last)).to(Scalar::U32)});
  const Term moved = x(op, {count.to(Scalar::U32)});
  return choose(count <= last, moved, x.like(0));
}

Op comparison_for(const Operation& operation) {
  constexpr std::array kOps{Op::Eq, Op::Ne, Op::Lt, Op::Le, Op::Gt, Op::Ge};
  if (operation.numbers[0] >= kOps.size()) throw Fault(operation.span, "no such comparison");
  return kOps[operation.numbers[0]];
}

std::optional<Term> on_integers(const Operation& operation, Terms x) {
  const auto in = [&](size_t i, bool is_signed = true) { return with_sign(x[i], is_signed); };
  const auto binary = [&](Op op, bool is_signed = true) {
    const Term left = in(0, is_signed);
    return left(op, {in(1, is_signed)});
  };
  const auto says_signed = [&](size_t i = 0) { return operation.numbers[i] != 0; };
  const auto both = [&](bool is_signed) { return std::array{in(0, is_signed), in(1, is_signed)}; };
  switch (operation.opcode) {
    case Opcode::AbsI: return abs(in(0));
    case Opcode::NegI: return -in(0);
    case Opcode::AddI: return binary(Op::Add);
    case Opcode::SubI: return binary(Op::Sub);
    case Opcode::MulI: return binary(Op::Mul);
    case Opcode::AndI: return x[0] & x[1];
    case Opcode::OrI: return x[0] | x[1];
    case Opcode::XorI: return x[0] ^ x[1];
    case Opcode::MaxI: return binary(Op::Max, says_signed());
    case Opcode::MinI: return binary(Op::Min, says_signed());
    case Opcode::RemI: return binary(Op::Rem, says_signed());
    case Opcode::CmpI: return binary(comparison_for(operation), says_signed(1));
    case Opcode::DivI: {
      const auto [a, b] = both(says_signed());
      return divide(a, b, static_cast<Rounding>(operation.numbers[1]));
    }
    case Opcode::MulhiI: return std::apply(multiply_high, both(false));
    case Opcode::ShlI:
    case Opcode::ShrI: {
      const bool is_left = operation.opcode == Opcode::ShlI;
      const Term count = in(1, false);
      return shift(is_left ? Op::Shl : Op::Shr, in(0, is_left || says_signed()), count);
    }
    case Opcode::ExtI: return in(0, says_signed());
    case Opcode::TruncI: return x[0];
    default: return std::nullopt;
  }
}

// Floats.

Term is_nan(Term x) { return x != x; }  // NOLINT(misc-redundant-expression)

Term with_sign_of(Term size, Term other) {
  const Term bits = other.bits();
  const Term sign = bits & bits.with_bits(sign_bit(bits.scalar()));
  return (size.bits() | sign).as(size.scalar());
}

Term flushed(Term x) {
  if (x.scalar() != Scalar::F32) return x;
  const Term bits = x.bits();
  const Term sign = bits & 0x80000000;
  return choose(abs(x) < std::numeric_limits<float>::min(), sign.as(Scalar::F32), x);
}

/// Knuth's two-sum: what rounding lost from `sum`, which is `a + b`.
Term error_of_sum(Term a, Term b, Term sum) {
  const Term from_b = sum - a;
  const Term of_a = a - (sum - from_b);
  return of_a + (b - from_b);
}

/// `a * b + c`, where the two terms nearly cancel. A result too small for an f64 keeps its sign, as the least
/// one.
Term error_of_product(Term a, Term b, Term c) {
  const Term error = a(Op::Fma, {b, c});
  const Term minus_a = -a;
  const Term opposite = minus_a(Op::Fma, {b, -c});
  const auto has_underflowed = [](Term x) { return x.bits() == x.bits().with_bits(sign_bit(Scalar::F64)); };
  const Term least = error.with_bits(1);
  const Term raised = choose(has_underflowed(opposite), least, error);
  const Term negative = -least;
  return choose(has_underflowed(error), negative, raised);
}

/// Steps a result that was rounded to nearest, where that went the wrong way. `error` has the sign of the
/// exact result less `nearest`.
Term directed(Term nearest, Term error, Rounding rounding) {
  const Term bits = nearest.bits();
  const Term is_negative = bits >= bits.with_bits(sign_bit(bits.scalar()));
  const Term is_above = error > 0;
  const Term is_below = error < 0;
  if (rounding == Rounding::Zero)
    return (bits - choose(is_negative, is_above, is_below).to(bits.scalar())).as(nearest.scalar());
  const Term grows = rounding == Rounding::Up ? ~is_negative : is_negative;
  const Term step = choose(grows, bits.like(1), bits.with_bits(all_ones(bits.scalar())));
  return choose(rounding == Rounding::Up ? is_above : is_below, bits + step, bits).as(nearest.scalar());
}

/// Rounds toward zero or an infinity. The operation is done in f64 to nearest, together with its error.
Term with_direction(const Operation& operation, Op op, Terms given, Rounding rounding) {
  const Scalar scalar = given[0].scalar();
  if (op == Op::Fma && scalar == Scalar::F64)
    throw Fault(operation.span, "'fma' on f64 is supported only with rounding to nearest");
  std::vector<Term> x;
  for (const Term& operand : given) x.push_back(operand.to(Scalar::F64));
  if (op == Op::Sub) x[1] = -x[1];
  if (op == Op::Fma) x = {x[0] * x[1], x[2]};  // The product of two f32s is exact.
  const bool is_sum = op != Op::Mul && op != Op::Div && op != Op::Sqrt;
  Term wide = op == Op::Sqrt ? x[0](op) : x[0](is_sum ? Op::Add : op, {x[1]});
  if (is_sum && rounding == Rounding::Down) {  // An exact sum of zero is then negative.
    const Term opposite = -x[0];
    wide = -(opposite - x[1]);
  }
  const Term negated = -wide;
  Term error = is_sum          ? error_of_sum(x[0], x[1], wide)
               : op == Op::Mul ? error_of_product(x[0], x[1], negated)
                               : error_of_product(negated, op == Op::Div ? x[1] : wide, x[0]);
  if (op == Op::Div) error = error * x[1](Op::Sign);
  Term overflows = abs(wide) == kInfinity;
  for (const Term& operand : x) overflows = overflows & (abs(operand) < kInfinity);
  if (op == Op::Div) overflows = overflows & (x[1] != 0);
  const Term nearest = wide.to(scalar);
  if (scalar != Scalar::F64) error = (wide - nearest.to(Scalar::F64)) + error;
  return directed(nearest, choose(overflows, negated, error), rounding);
}

/// C's `fmod`, which is exact. It is long division in f64, 50 bits of the quotient at a time.
Term remainder(Term x, Term y) {
  constexpr int kBitsInAStep = 50;
  const Scalar scalar = x.scalar();
  const int widest_quotient = 2 * exponent_bias(scalar) + static_cast<int>(fraction_bits(scalar));
  const Term dividend = abs(x).to(Scalar::F64);
  const Term divisor = abs(y).to(Scalar::F64);
  Term rest = dividend;
  for (int scale = widest_quotient / kBitsInAStep * kBitsInAStep; scale >= 0; scale -= kBitsInAStep) {
    Term scaled = divisor;
    for (int left = scale; left > 0; left -= 1000) scaled = scaled * std::ldexp(1, std::min(left, 1000));
    const Term next = (-(rest / scaled)(Op::Floor))(Op::Fma, {scaled, rest});
    const Term restored = next + scaled;  // The quotient may have been rounded up.
    const Term reduced = choose(next < 0, restored, next);
    rest = choose(scaled <= rest, reduced, rest);
  }
  const Term is_finite = dividend < kInfinity;
  const Term size = abs(rest).to(scalar);
  const Term result = with_sign_of(size, x);
  return choose(is_finite & (divisor > 0), result, x.like(kNaN));
}

Term compare_floats(Op op, Term a, Term b, bool is_ordered) {
  if (op == Op::Ne || op == Op::Eq) {
    if (is_ordered == (op == Op::Eq)) return a(op, {b});
    const Term is_less = a < b;
    const Term differs = is_less | (b < a);
    return is_ordered ? differs : ~differs;
  }
  const Op opposite = op == Op::Lt ? Op::Ge : op == Op::Le ? Op::Gt : op == Op::Gt ? Op::Le : Op::Lt;
  return is_ordered ? a(op, {b}) : ~a(opposite, {b});
}

/// The IR's operation for one that needs nothing more than flushing and rounding.
std::optional<Op> float_op_for(Opcode opcode) {
  switch (opcode) {
    case Opcode::AbsF: return Op::Abs;
    case Opcode::NegF: return Op::Neg;
    case Opcode::AddF: return Op::Add;
    case Opcode::SubF: return Op::Sub;
    case Opcode::MulF: return Op::Mul;
    case Opcode::DivF: return Op::Div;
    case Opcode::Fma: return Op::Fma;
    case Opcode::Sqrt: return Op::Sqrt;
    case Opcode::Rsqrt: return Op::InverseSqrt;
    case Opcode::MaxF: return Op::Max;
    case Opcode::MinF: return Op::Min;
    case Opcode::Ceil: return Op::Ceil;
    case Opcode::Floor: return Op::Floor;
    case Opcode::Exp: return Op::Exp;
    case Opcode::Exp2: return Op::Exp2;
    case Opcode::Log: return Op::Log;
    case Opcode::Log2: return Op::Log2;
    case Opcode::Sin: return Op::Sin;
    case Opcode::Cos: return Op::Cos;
    case Opcode::Tan: return Op::Tan;
    case Opcode::Sinh: return Op::Sinh;
    case Opcode::Cosh: return Op::Cosh;
    case Opcode::Tanh: return Op::Tanh;
    case Opcode::Atan2: return Op::Atan2;
    default: return std::nullopt;
  }
}

Term on_floats(const Operation& operation, Op op, Terms given) {
  const bool is_extremum = op == Op::Max || op == Op::Min;
  const bool flushes = (operation.flags & (is_extremum ? 2 : 1)) != 0;
  std::vector<Term> x;
  for (const Term& operand : given) x.push_back(flushes ? flushed(operand) : operand);
  const auto rounding =
      operation.numbers.empty() ? Rounding::NearestEven : static_cast<Rounding>(operation.numbers[0]);
  const bool is_directed = rounding >= Rounding::Zero && rounding <= Rounding::Up && !is(op, ir::kInexact);
  Term result = is_directed     ? with_direction(operation, op, x, rounding)
                : x.size() == 1 ? x[0](op)
                : x.size() == 2 ? x[0](op, {x[1]})
                                : x[0](op, {x[1], x[2]});
  if (is_extremum && (operation.flags & 1) != 0) {
    const Term first_is_nan = is_nan(x[0]);
    result = choose(first_is_nan | is_nan(x[1]), result.like(kNaN), result);
  }
  return flushes ? flushed(result) : result;
}

// Conversions.

Term round_to_tf32(Term single) {
  const Term bits = single.bits();
  const Term is_odd = bits >> 13 & 1;
  const Term rounded = ((bits + 0xFFF + is_odd) & 0xFFFFE000).as(Scalar::F32);
  return choose(is_nan(single), single.like(kNaN), rounded);
}

/// An e8m0 is a power of two: the exponent field of an f32, with no zero and no infinity.
Term from_e8m0(Term bits) {
  const Term exponent = bits.bits().to(Scalar::U32);
  const Term power = (exponent << 23).as(Scalar::F32);
  const Term finite = choose(exponent == 0, power.like(0x1p-127), power);
  return choose(exponent == 255, power.like(kNaN), finite);
}

Term to_e8m0(Term single, Rounding rounding) {
  const Term size = abs(single);
  const Term bits = size.bits();
  const Term field = (rounding == Rounding::Up ? bits + 0x7FFFFF : bits) >> 23;
  const Term saturated = min(field, field.like(254));
  const Term finite = choose(size <= 0x1p-127, field.like(0), saturated);
  return choose(is_nan(single), field.like(255), finite).to(Scalar::I8);
}

Term to_float(Term x, Type::Kind to, Scalar held_as, Rounding rounding) {
  if (to == Type::kTF32) return round_to_tf32(x.to(Scalar::F32));
  if (to == Type::kE8M0) return to_e8m0(x.to(Scalar::F32), rounding);
  return x.to(held_as);
}

}  // namespace

std::optional<Scalar> scalar_for(Type::Kind kind) {
  using enum ScalarType;
  constexpr std::array kHeldAs{Bool, I8, I16, I32, I64, F16, BF16, F32, F32, F64, E4M3, E5M2};
  if (kind == Type::kE8M0) return I8;
  return kind < kHeldAs.size() ? std::optional(kHeldAs[kind]) : std::nullopt;
}

std::optional<Term> element_wise(const Operation& operation, Terms x, Type::Kind from, Type::Kind to) {
  const Scalar result = scalar_for(to).value_or(Scalar::I64);
  const auto as_float = [&] { return from == Type::kE8M0 ? from_e8m0(x[0]) : x[0]; };
  const auto rounding = [&] { return static_cast<Rounding>(operation.numbers.back()); };
  if (operation.opcode == Opcode::Select) return choose(x[0], x[1], x[2]);
  if (operation.opcode == Opcode::Bitcast) return x[0].as(result);
  if (from <= Type::kI64) {
    if (operation.opcode == Opcode::IToF)
      return to_float(with_sign(x[0], operation.numbers[0] != 0), to, result, rounding());
    const std::optional<Term> wide = on_integers(operation, x);
    return wide ? std::optional(truncated(*wide, result)) : std::nullopt;
  }
  if (const std::optional<Op> op = float_op_for(operation.opcode)) return on_floats(operation, *op, x);
  switch (operation.opcode) {
    case Opcode::CmpF:
      return compare_floats(comparison_for(operation), x[0], x[1], operation.numbers[1] != 0);
    case Opcode::RemF: return is_float(x[0].scalar()) ? std::optional(remainder(x[0], x[1])) : std::nullopt;
    case Opcode::Pow: {  // The IR's power on f32 is only as exact as WGSL's.
      const Term base = x[0].to(Scalar::F64);
      return base(Op::Pow, {x[1].to(Scalar::F64)}).to(result);
    }
    case Opcode::FToF: return to_float(as_float(), to, result, rounding());
    case Opcode::FToI: {
      // By way of f32, since the IR's conversion of an f16 stops at 65504.
      const Term number = as_float().to(from == Type::kF64 ? Scalar::F64 : Scalar::F32);
      // cuTile's `astype(bool)` is this operation, and its own compiler tests for zero.
      if (result == Scalar::Bool) return ~(number == 0);
      return number.to(operation.numbers[0] != 0 ? result : unsigned_of(result)).to(result);
    }
    default: return std::nullopt;
  }
}

}  // namespace lanework::tile_ir
