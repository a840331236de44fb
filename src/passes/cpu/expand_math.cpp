// The polynomials are minimax fits, each accurate to half an ULP on its interval. Coefficients are listed
// lowest power first.
#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <limits>
#include <numbers>
#include <ranges>

#include "base/error.h"
#include "passes/cpu/passes.h"
#include "passes/emitter.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;
using std::numbers::ln2;
using std::numbers::log2e;
using std::numbers::pi;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
// Adding this to a number below 2^22 rounds it to an integer, and leaves that integer in the low bits.
constexpr double kRounder = 0x1.8p23;

Number fma(Number a, Number b, Number c) { return a(Op::Fma, {b, c}); }
Number fma(Number a, double b, Number c) { return fma(a, a.like(b), c); }
Number bits(Number x) { return x.as(unsigned_of(x.scalar())); }
Number signed_bits(Number x) { return x.as(integer_of(bits_in(x.scalar()), true)); }
Number flip_sign(Number x, Number sign) { return (bits(x) ^ sign).as(x.scalar()); }
Number with_sign_of(Number magnitude, Number x) {
  return flip_sign(magnitude, bits(x) & static_cast<double>(sign_bit(x.scalar())));
}
Number is_negative(Number x) { return signed_bits(x) < 0; }
Number power_of_two(Scalar scalar, Number exponent) {
  return ((exponent + exponent_bias(scalar)).to(integer_of(bits_in(scalar), true)) << fraction_bits(scalar))
      .as(scalar);
}

/// The error made by rounding a number to f32.
double residue(double number) { return number - static_cast<float>(number); }

/// Clamps x, but unlike `clamp` it propagates NaN.
Number clamp_keeping_nan(Number x, double low, double high) {
  const Number raised = choose(x < low, x.like(low), x);
  return choose(raised > high, x.like(high), raised);
}

Number polynomial(Number x, std::initializer_list<double> coefficients) {
  Number sum = x.like(*std::rbegin(coefficients));
  for (const double c : coefficients | std::views::reverse | std::views::drop(1))
    sum = fma(sum, x, x.like(c));
  return sum;
}

/// x + x³ P(x²)
Number odd_series(Number x, std::initializer_list<double> coefficients) {
  const Number square = x * x;
  return fma(polynomial(square, coefficients) * square, x, x);
}

/// 2^(x * factor + bias)
Number exponential(Number x, double factor, int bias = 0) {
  x = clamp_keeping_nan(x, -160 / factor, 140 / factor);
  // The low bits of `rounded` hold the result's exponent plus twice the f32 bias, once for each of the two
  // scale factors below.
  const double rounder = kRounder + 2 * 127 + bias;
  const Number rounded = fma(x, factor, x.like(rounder));
  Number fraction = fma(x, factor, rounder - rounded);
  if (residue(factor) != 0) fraction = fma(x, residue(factor), fraction);
  const Number power = polynomial(
      fraction, {1, 0.693147206, 0.240226513, 0.0555032774, 0.00961800541, 0.00134002831, 0.000154758982});
  // Scale in two steps, so that the result can become subnormal or overflow.
  const Number half = bits(rounded) >> 1;
  return power * (half << 23).as(Scalar::F32) * ((bits(rounded) - half) << 23).as(Scalar::F32);
}

/// |x| = mantissa * 2^exponent, with the mantissa in [least, 2 * least).
struct Split {
  Number mantissa;
  Number exponent;
};

Split split(Number x, double least) {
  const uint32_t fraction = fraction_bits(x.scalar());
  const Number is_subnormal = abs(x) < std::ldexp(1, 1 - exponent_bias(x.scalar()));
  const Number word =
      signed_bits(abs(choose(is_subnormal, x * std::ldexp(2, static_cast<int>(fraction)), x)));
  const Number exponent = (word - signed_bits(x.like(least))) >> fraction;
  return {(word - (exponent << fraction)).as(x.scalar()),
          choose(is_subnormal, exponent - (fraction + 1), exponent).to(Scalar::I32)};
}

/// ln(x) * factor
Number logarithm(Number x, double factor) {
  const auto [mantissa, exponent] = split(x, std::numbers::sqrt2 / 2);
  const Number f = mantissa - 1;
  const Number tail = polynomial(f, {-0.499999892, 0.333333083, -0.250015221, 0.200030154, -0.166111489,
                                     0.141634735, -0.132088122, 0.130048076, -0.0782330508});
  const Number finite = fma(exponent.to(Scalar::F32), ln2 * factor, fma(tail * f, f, f) * factor);
  const Number special = choose(x == 0, x.like(-kInfinity), choose(x < 0, x.like(kNan), x));
  return choose((x > 0) & (x < kInfinity), finite, special);
}

Number log1p(Number x) {
  const Number sum = 1 + x;
  const Number lost = (x - (sum - 1)) / sum;
  return logarithm(sum, 1) + choose(lost == lost, lost, x.like(0));  // NOLINT(misc-redundant-expression)
}

/// WGSL defines pow for positive bases. Other cases follow C.
Number pow(Number x, Number y) {
  const Number magnitude = exponential(y * logarithm(abs(x), log2e), 1);
  const Number is_whole = y(Op::Trunc) == y;
  const Number is_odd = is_whole & ((y * 0.5)(Op::Trunc) != y * 0.5);
  const Number signed_power = choose(is_odd, with_sign_of(magnitude, x), magnitude);
  const Number is_one = (y == 0) | (x == 1) | ((x == -1) & (abs(y) == kInfinity));
  return choose(is_one, x.like(1),
                choose((x < 0) & (x > -kInfinity) & ~is_whole, x.like(kNan), signed_power));
}

/// A range-reduced angle: the sine and cosine of the remainder after subtracting `quarters` times pi / 2.
struct Reduced {
  Number quarters;
  Number sine;
  Number cosine;
};

/// Cody-Waite range reduction. `keeps_residue` is for the tangent, which near a pole needs a large angle to
/// be reduced with more precision than one float has.
Reduced reduce(Number angle, bool keeps_residue) {
  const Number x = angle(Op::ReduceAngle);
  const Number rounded = fma(x, 2 / pi, x.like(kRounder));
  const Number back = kRounder - rounded;
  Number rest = x;
  for (const double part : {pi / 2, residue(pi / 2), residue(residue(pi / 2))}) rest = fma(back, part, rest);
  if (keeps_residue) rest = rest + angle(Op::ReduceAngleLow);
  return {bits(rounded), odd_series(rest, {-0.166666542, 0.00833213172, -0.000195108703}),
          polynomial(rest * rest, {1, -0.499999997, 0.0416666207, -0.00138866784, 2.43822913e-05})};
}

Number sine(Number x, int extra_quarters) {
  const Reduced angle = reduce(x, false);
  const Number quarters = angle.quarters + extra_quarters;
  return flip_sign(choose((quarters & 1) != 0, angle.cosine, angle.sine), (quarters & 2) << 30);
}

Number tangent(Number x) {
  const Reduced angle = reduce(x, true);
  const Number is_odd = (angle.quarters & 1) != 0;
  return choose(is_odd, -angle.cosine, angle.sine) / choose(is_odd, angle.sine, angle.cosine);
}

Number atan2(Number y, Number x) {
  const Number is_steep = abs(y) > abs(x);
  const Number quotient = choose(is_steep, abs(x), abs(y)) / choose(is_steep, abs(y), abs(x));
  const Number slope = choose(abs(y) == abs(x), (y != 0).to(Scalar::F32), quotient);  // 0 / 0 and inf / inf
  const Number angle = odd_series(slope, {-0.33333167, 0.199941369, -0.142142063, 0.106789289, -0.0758055328,
                                          0.0435532403, -0.0165809973, 0.00297454319});
  const Number in_quadrant = choose(is_steep, pi / 2 - angle, angle);
  return with_sign_of(choose(is_negative(x), pi - in_quadrant, in_quadrant), y);
}

/// For |x| > 1/2, this uses asin |x| = pi / 2 - 2 asin sqrt((1 - |x|) / 2).
Number inverse_sine(Number x, Op op) {
  const Number is_far = abs(x) > 0.5;
  const Number near = choose(is_far, sqrt((1 - abs(x)) * 0.5), abs(x));
  const Number angle =
      odd_series(near, {0.166667539, 0.0749524178, 0.0454770971, 0.0241476118, 0.0422185462});
  if (op == Op::Asin) return with_sign_of(choose(is_far, pi / 2 - 2 * angle, angle), x);
  return choose(is_far, choose(x < 0, pi - 2 * angle, 2 * angle), pi / 2 - with_sign_of(angle, x));
}

/// A rational approximation, accurate to 6 ULP. It slightly exceeds 1 at the end of its interval, so the
/// result is clamped.
Number tanh(Number x) {
  const Number near = clamp_keeping_nan(x, -9.02, 9.02);
  const Number square = near * near;
  return clamp_keeping_nan(
      near * polynomial(square, {1, 0.133826872, 0.00349745755, 2.06358201e-05, 1.33842874e-08}) /
          polynomial(square, {1, 0.467160084, 0.0258843605, 0.000328851713, 7.79024778e-07}),
      -1, 1);
}

Number hyperbolic(Number x, Op op) {
  const Number size = abs(x);
  const Number half = exponential(size, log2e, -1);
  if (op == Op::Cosh) return half + 0.25 / half;
  return with_sign_of(
      choose(size < 1, odd_series(size, {0.166667182, 0.0083302114, 0.00020377406}), half - 0.25 / half), x);
}

/// Returns ln(1 + excess), or ln 2x if x is so large that its square would overflow.
Number inverse_hyperbolic(Number x, Number excess) {
  const Number is_huge = x > 0x1p26;
  return log1p(choose(is_huge, x, excess)) + choose(is_huge, x.like(ln2), x.like(0));
}

/// Scales in three steps. The largest comes last, so that only it can round.
Number ldexp(Number x, Number exponent) {
  const Scalar scalar = x.scalar();
  const int bias = exponent_bias(scalar);
  const int enough =
      2 * (bias + static_cast<int>(fraction_bits(scalar)));  // Makes any number overflow or underflow.
  const Number whole = clamp(exponent, -enough, enough);
  const Number last = clamp(whole, 1 - bias, bias);
  const Number middle = clamp(whole - last, 1 - bias, bias);
  return x * power_of_two(scalar, whole - last - middle) * power_of_two(scalar, middle) *
         power_of_two(scalar, last);
}

Number frexp(Number x, Op op) {
  const auto [mantissa, exponent] = split(x, 0.5);
  const Number is_ordinary = (x != 0) & (abs(x) < kInfinity);
  return op == Op::FrexpFraction ? choose(is_ordinary, with_sign_of(mantissa, x), x)
                                 : choose(is_ordinary, exponent, exponent.like(0));
}

Number expansion(Op op, Number x, Number y) {
  switch (op) {
    case Op::InverseSqrt: return 1 / sqrt(x);
    case Op::Exp: return exponential(x, log2e);
    case Op::Exp2: return exponential(x, 1);
    case Op::Log: return logarithm(x, 1);
    case Op::Log2: return logarithm(x, log2e);
    case Op::Pow: return pow(x, y);
    case Op::Sin: return sine(x, 0);
    case Op::Cos: return sine(x, 1);
    case Op::Tan: return tangent(x);
    case Op::Asin:
    case Op::Acos: return inverse_sine(x, op);
    case Op::Atan: return atan2(x, x.like(1));
    case Op::Atan2: return atan2(x, y);
    case Op::Sinh:
    case Op::Cosh: return hyperbolic(x, op);
    case Op::Tanh: return tanh(x);
    case Op::Asinh:
      return with_sign_of(inverse_hyperbolic(abs(x), abs(x) + x * x / (1 + sqrt(1 + x * x))), x);
    case Op::Acosh: return inverse_hyperbolic(x, x - 1 + sqrt(x - 1) * sqrt(x + 1));
    case Op::Atanh: return with_sign_of(0.5 * log1p(2 * abs(x) / (1 - abs(x))), x);
    case Op::Ldexp: return ldexp(x, y);
    case Op::FrexpFraction:
    case Op::FrexpExponent: return frexp(x, op);
    default: internal_error("no expansion");
  }
}

bool needs_expanding(const Inst& inst) {
  const bool has_polynomial = inst.is(kInexact) && inst.result()->scalar() == Scalar::F32;
  return has_polynomial || inst.op == Op::InverseSqrt || inst.op == Op::Ldexp ||
         inst.op == Op::FrexpFraction || inst.op == Op::FrexpExponent;
}

/// Interleaves the expansions of adjacent independent instructions, such as those for a vector's components.
/// Each is one long dependency chain, so interleaving them exposes instruction-level parallelism.
class ExpansionInterleaver {
 public:
  bool can_take(const Inst& inst) const {
    const auto is_pending = [&](const Value* operand) {
      return std::ranges::find(results_, operand) != results_.end();
    };
    return needs_expanding(inst) && chains_.size() < 4 && std::ranges::none_of(inst.operands, is_pending);
  }

  Value* add(const Inst& inst, const Builder& builder) {
    Builder chain = builder.in(chains_.emplace_back());
    Emitter emit(chain);
    const Number result = expansion(inst.op, emit(inst.operands.front()), emit(inst.operands.back()));
    return results_.emplace_back(Emitter::value(result));
  }

  void flush(Block& block) {
    for (size_t step = 0; !chains_.empty(); ++step) {
      std::erase_if(chains_, [&](const Block& chain) { return step == chain.insts.size(); });
      for (const Block& chain : chains_) block.insts.push_back(chain.insts[step]);
    }
    results_.clear();
  }

 private:
  std::vector<Block> chains_;
  Values results_;
};

}  // namespace

void expand_math(Module& module) {
  Substitution values;
  ExpansionInterleaver interleaver;
  const uint32_t before = module.inst_count();
  rebuild_all(module, module.entry().body, [&](Inst& inst, Builder& builder) {
    values.apply(inst.operands);
    if (!interleaver.can_take(inst)) interleaver.flush(builder.block());
    if (!needs_expanding(inst)) return keep(inst, builder);
    values.set(inst.result(), interleaver.add(inst, builder));
    check_size(module, module.inst_count() - before);
  });
}

}  // namespace lanework::passes
