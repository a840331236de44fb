#include "passes/fact.h"

#include <algorithm>
#include <array>

#include "ir/evaluate.h"

namespace lanework::passes {
namespace {

using namespace ir;

Bits low_mask(uint32_t bits) { return bits >= 64 ? ~Bits{0} : (Bits{1} << bits) - 1; }

/// Lets the range and the bits each sharpen the other.
Fact sharpen(Scalar scalar, Fact fact) {
  const Bits width = low_mask(bits_in(scalar));
  const Bits open_sign = is_signed(scalar) ? sign_bit(scalar) & ~(fact.zeros | fact.ones) : 0;
  const Integer low = std::max(fact.low, to_integer(scalar, fact.ones | open_sign));
  const Integer high = std::min(fact.high, to_integer(scalar, width & ~fact.zeros & ~open_sign));
  const Bits step = low_mask(fact.known_low_bits());
  fact.low = low + ((fact.ones - static_cast<Bits>(low)) & step);
  fact.high = high - ((static_cast<Bits>(high) - fact.ones) & step);
  if (fact.low > fact.high) return Fact::unknown(scalar);  // Unreachable code, where anything will do.

  const auto first = static_cast<Bits>(fact.low);
  const Bits shared = width & ~low_mask(std::bit_width(first ^ static_cast<Bits>(fact.high)));
  fact.zeros |= ~first & shared;
  fact.ones |= first & shared;
  return fact;
}

Fact with_bits(Scalar scalar, Fact fact, Bits zeros, Bits ones) {
  fact.zeros |= zeros & low_mask(bits_in(scalar));
  fact.ones |= ones & low_mask(bits_in(scalar));
  return sharpen(scalar, fact);
}

Fact with_low_bits(Scalar scalar, const Fact& fact, uint32_t count, Bits value) {
  return with_bits(scalar, fact, ~value & low_mask(count), value & low_mask(count));
}

/// A range of exact results, wrapped into the type. It survives if both ends wrap alike.
Fact wrapped(Scalar scalar, Integer low, Integer high) {
  const Integer least = lowest_integer(scalar);
  const Integer turns = (low - least) >> bits_in(scalar);
  if (turns != (high - least) >> bits_in(scalar)) return Fact::unknown(scalar);
  return Fact::between(scalar, low - (turns << bits_in(scalar)), high - (turns << bits_in(scalar)));
}

Fact multiply(Scalar scalar, const Fact& a, const Fact& b) {
  const auto magnitude = [](const Fact& fact) {
    return std::bit_width(static_cast<Bits>(std::max(-fact.low, fact.high)));
  };
  Fact range = Fact::unknown(scalar);
  if (magnitude(a) + magnitude(b) < 126) {
    const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
    range = wrapped(scalar, low, high);
  }
  // The unknown part of each is scaled by the trailing zeros of the other.
  const uint32_t known =
      std::min(a.known_low_bits() + std::countr_one(b.zeros), b.known_low_bits() + std::countr_one(a.zeros));
  return with_low_bits(scalar, range, known,
                       (a.ones & low_mask(a.known_low_bits())) * (b.ones & low_mask(b.known_low_bits())));
}

Fact divide(Scalar scalar, const Fact& a, const Fact& b) {
  if (b.low < 0) return Fact::unknown(scalar);
  const Integer least = std::max<Integer>(b.low, 1);  // Dividing by zero is dividing by one.
  const Integer most = std::max<Integer>(b.high, 1);
  return Fact::between(scalar, std::min(a.low / least, a.low / most),
                       std::max(a.high / least, a.high / most));
}

Fact remainder(Scalar scalar, const Fact& a, const Fact& b) {
  const Integer most = std::max<Integer>({-b.low, b.high, 1}) - 1;
  return Fact::between(scalar, std::clamp<Integer>(a.low, -most, 0), std::clamp<Integer>(a.high, 0, most));
}

Fact shift_left(Scalar scalar, const Fact& a, const Fact& b) {
  if (b.high + 2 > bits_in(scalar)) return Fact::unknown(scalar);
  const Fact power = Fact::between(scalar, Integer{1} << b.low, Integer{1} << b.high);
  return multiply(scalar, a, with_low_bits(scalar, power, static_cast<uint32_t>(b.low), 0));
}

Fact shift_right(Scalar scalar, const Fact& a, const Fact& b) {
  if (!b.is_constant())
    return Fact::between(scalar, std::min<Integer>(a.low, 0), std::max<Integer>(a.high, 0));
  const Bits count = b.bits() % bits_in(scalar);
  return with_bits(scalar, Fact::between(scalar, a.low >> count, a.high >> count), a.zeros >> count,
                   a.ones >> count);
}

Fact bit_and(Scalar scalar, const Fact& a, const Fact& b) {
  Fact range = Fact::unknown(scalar);
  for (const Fact& side : {a, b}) {
    if (side.low >= 0) range = Fact::between(scalar, 0, std::min(range.high, side.high));
  }
  return with_bits(scalar, range, a.zeros | b.zeros, a.ones & b.ones);
}

Fact verdict(bool surely, bool surely_not) {
  return Fact::between(Scalar::Bool, surely ? 1 : 0, surely_not ? 0 : 1);
}

bool differ(const Fact& a, const Fact& b) {
  return a.high < b.low || b.high < a.low || ((a.zeros & b.ones) | (a.ones & b.zeros)) != 0;
}

}  // namespace

Fact Fact::unknown(Scalar scalar) {
  if (is_float(scalar)) return {};
  return {lowest_integer(scalar), highest_integer(scalar), low_mask(bits_in(scalar)) & ~all_ones(scalar)};
}

Fact Fact::exactly(Scalar scalar, Bits bits) {
  if (is_float(scalar)) return {};
  return {to_integer(scalar, bits), to_integer(scalar, bits), low_mask(bits_in(scalar)) & ~bits, bits};
}

Fact Fact::between(Scalar scalar, Integer low, Integer high) { return sharpen(scalar, {low, high}); }

Fact either(const Fact& a, const Fact& b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high), a.zeros & b.zeros, a.ones & b.ones};
}

Fact both(Scalar scalar, const Fact& a, const Fact& b) {
  if (differ(a, b)) return a;  // Unreachable code.
  return sharpen(scalar,
                 {std::max(a.low, b.low), std::min(a.high, b.high), a.zeros | b.zeros, a.ones | b.ones});
}

Fact derive(Op op, Scalar operand, Scalar result, std::span<const Fact> operands) {
  const Fact any = Fact::unknown(result);
  if (is_float(operand) || is_float(result)) return any;
  if (std::ranges::all_of(operands, &Fact::is_constant)) {
    std::array<Bits, 3> bits{};
    std::ranges::transform(operands, bits.begin(), &Fact::bits);
    return Fact::exactly(result, evaluate(op, operand, result, bits));
  }
  const Fact& a = operands[0];
  const Fact& b = operands[operands.size() > 1 ? 1 : 0];
  const uint32_t known = std::min(a.known_low_bits(), b.known_low_bits());
  switch (op) {
    case Op::Add:
      return with_low_bits(result, wrapped(result, a.low + b.low, a.high + b.high), known, a.ones + b.ones);
    case Op::Sub:
      return with_low_bits(result, wrapped(result, a.low - b.high, a.high - b.low), known, a.ones - b.ones);
    case Op::Neg: return with_low_bits(result, wrapped(result, -a.high, -a.low), known, 0 - a.ones);
    case Op::Mul: return multiply(result, a, b);
    case Op::Div: return divide(result, a, b);
    case Op::Rem: return remainder(result, a, b);
    case Op::Shl: return shift_left(result, a, b);
    case Op::Shr: return shift_right(result, a, b);
    case Op::And: return bit_and(result, a, b);
    case Op::Or: return with_bits(result, any, a.zeros & b.zeros, a.ones | b.ones);
    case Op::Xor:
      return with_bits(result, any, (a.zeros & b.zeros) | (a.ones & b.ones),
                       (a.zeros & b.ones) | (a.ones & b.zeros));
    case Op::Not: return result == Scalar::Bool ? any : with_bits(result, any, a.ones, a.zeros);
    case Op::Eq: return verdict(false, differ(a, b));
    case Op::Ne: return verdict(differ(a, b), false);
    case Op::Lt: return verdict(a.high < b.low, a.low >= b.high);
    case Op::Le: return verdict(a.high <= b.low, a.low > b.high);
    case Op::Min: return Fact::between(result, std::min(a.low, b.low), std::min(a.high, b.high));
    case Op::Max: return Fact::between(result, std::max(a.low, b.low), std::max(a.high, b.high));
    case Op::Abs: return -a.low > any.high ? any : Fact::between(result, 0, std::max(-a.low, a.high));
    case Op::Select: return !operands[2].is_constant() ? either(a, b) : operands[2].low != 0 ? b : a;
    case Op::Convert:
    case Op::Bitcast:
      if (result == Scalar::Bool) return verdict(a.low > 0 || a.high < 0, false);
      return with_bits(result, wrapped(result, a.low, a.high), a.zeros, a.ones);
    case Op::Small:
      return with_low_bits(result, Fact::between(result, 0, kLargestSmall), std::min(known, 24U), a.ones);
    case Op::CountOneBits:
    case Op::CountLeadingZeros:
    case Op::CountTrailingZeros: return Fact::between(result, 0, bits_in(result));
    default: return any;
  }
}

}  // namespace lanework::passes
