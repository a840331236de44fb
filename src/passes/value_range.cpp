#include "passes/value_range.h"

#include <algorithm>
#include <array>

#include "ir/evaluate.h"

namespace lanework::passes {
namespace {

using namespace ir;

Bits low_mask(uint32_t bits) { return bits >= 64 ? ~Bits{0} : (Bits{1} << bits) - 1; }

/// Tightens the range using the known bits, and the known bits using the range.
ValueRange tighten(Scalar scalar, ValueRange range) {
  const Bits width = low_mask(bits_in(scalar));
  const Bits open_sign = is_signed(scalar) ? sign_bit(scalar) & ~(range.zeros | range.ones) : 0;
  const Integer low = std::max(range.low, to_integer(scalar, range.ones | open_sign));
  const Integer high = std::min(range.high, to_integer(scalar, width & ~range.zeros & ~open_sign));
  const Bits step = low_mask(range.known_low_bits());
  range.low = low + ((range.ones - static_cast<Bits>(low)) & step);
  range.high = high - ((static_cast<Bits>(high) - range.ones) & step);
  if (range.low > range.high)
    return ValueRange::unknown(scalar);  // Unreachable code, where anything will do.

  const auto first = static_cast<Bits>(range.low);
  const Bits shared = width & ~low_mask(std::bit_width(first ^ static_cast<Bits>(range.high)));
  range.zeros |= ~first & shared;
  range.ones |= first & shared;
  return range;
}

ValueRange with_bits(Scalar scalar, ValueRange range, Bits zeros, Bits ones) {
  range.zeros |= zeros & low_mask(bits_in(scalar));
  range.ones |= ones & low_mask(bits_in(scalar));
  return tighten(scalar, range);
}

ValueRange with_low_bits(Scalar scalar, const ValueRange& range, uint32_t count, Bits value) {
  return with_bits(scalar, range, ~value & low_mask(count), value & low_mask(count));
}

/// Wraps a range of infinite-precision results into the type. The result is unknown unless both ends wrap the
/// same number of times.
ValueRange wrapped(Scalar scalar, Integer low, Integer high) {
  const Integer least = lowest_integer(scalar);
  const Integer turns = (low - least) >> bits_in(scalar);
  if (turns != (high - least) >> bits_in(scalar)) return ValueRange::unknown(scalar);
  return ValueRange::between(scalar, low - (turns << bits_in(scalar)), high - (turns << bits_in(scalar)));
}

ValueRange multiply(Scalar scalar, const ValueRange& a, const ValueRange& b) {
  const auto magnitude = [](const ValueRange& range) {
    return std::bit_width(static_cast<Bits>(std::max(-range.low, range.high)));
  };
  ValueRange range = ValueRange::unknown(scalar);
  if (magnitude(a) + magnitude(b) < 126) {
    const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
    range = wrapped(scalar, low, high);
  }
  // Each operand's unknown bits are shifted up by the other's trailing zeros.
  const uint32_t known =
      std::min(a.known_low_bits() + std::countr_one(b.zeros), b.known_low_bits() + std::countr_one(a.zeros));
  return with_low_bits(scalar, range, known,
                       (a.ones & low_mask(a.known_low_bits())) * (b.ones & low_mask(b.known_low_bits())));
}

ValueRange divide(Scalar scalar, const ValueRange& a, const ValueRange& b) {
  if (b.low < 0) return ValueRange::unknown(scalar);
  const Integer least = std::max<Integer>(b.low, 1);  // Dividing by zero is dividing by one.
  const Integer most = std::max<Integer>(b.high, 1);
  return ValueRange::between(scalar, std::min(a.low / least, a.low / most),
                             std::max(a.high / least, a.high / most));
}

ValueRange remainder(Scalar scalar, const ValueRange& a, const ValueRange& b) {
  const Integer most = std::max<Integer>({-b.low, b.high, 1}) - 1;
  const ValueRange range =
      ValueRange::between(scalar, std::clamp<Integer>(a.low, -most, 0), std::clamp<Integer>(a.high, 0, most));
  return with_low_bits(scalar, range, std::countr_one(a.zeros & b.zeros), 0);
}

ValueRange shift_left(Scalar scalar, const ValueRange& a, const ValueRange& b) {
  if (b.high + 2 > bits_in(scalar)) return ValueRange::unknown(scalar);
  const ValueRange power = ValueRange::between(scalar, Integer{1} << b.low, Integer{1} << b.high);
  return multiply(scalar, a, with_low_bits(scalar, power, static_cast<uint32_t>(b.low), 0));
}

ValueRange shift_right(Scalar scalar, const ValueRange& a, const ValueRange& b) {
  if (!b.is_constant())
    return ValueRange::between(scalar, std::min<Integer>(a.low, 0), std::max<Integer>(a.high, 0));
  const Bits count = b.bits() % bits_in(scalar);
  return with_bits(scalar, ValueRange::between(scalar, a.low >> count, a.high >> count), a.zeros >> count,
                   a.ones >> count);
}

ValueRange bit_and(Scalar scalar, const ValueRange& a, const ValueRange& b) {
  ValueRange range = ValueRange::unknown(scalar);
  for (const ValueRange& side : {a, b}) {
    if (side.low >= 0) range = ValueRange::between(scalar, 0, std::min(range.high, side.high));
  }
  return with_bits(scalar, range, a.zeros | b.zeros, a.ones & b.ones);
}

ValueRange verdict(bool surely, bool surely_not) {
  return ValueRange::between(Scalar::Bool, surely ? 1 : 0, surely_not ? 0 : 1);
}

bool differ(const ValueRange& a, const ValueRange& b) {
  return a.high < b.low || b.high < a.low || ((a.zeros & b.ones) | (a.ones & b.zeros)) != 0;
}

}  // namespace

ValueRange ValueRange::unknown(Scalar scalar) {
  if (is_float(scalar)) return {};
  return {lowest_integer(scalar), highest_integer(scalar), low_mask(bits_in(scalar)) & ~all_ones(scalar)};
}

ValueRange ValueRange::exactly(Scalar scalar, Bits bits) {
  if (is_float(scalar)) return {};
  return {to_integer(scalar, bits), to_integer(scalar, bits), low_mask(bits_in(scalar)) & ~bits, bits};
}

ValueRange ValueRange::between(Scalar scalar, Integer low, Integer high) {
  return tighten(scalar, {low, high});
}

ValueRange either(const ValueRange& a, const ValueRange& b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high), a.zeros & b.zeros, a.ones & b.ones};
}

ValueRange both(Scalar scalar, const ValueRange& a, const ValueRange& b) {
  if (differ(a, b)) return a;  // Unreachable code.
  return tighten(scalar,
                 {std::max(a.low, b.low), std::min(a.high, b.high), a.zeros | b.zeros, a.ones | b.ones});
}

ValueRange derive(Op op, Scalar operand, Scalar result, std::span<const ValueRange> operands) {
  const ValueRange any = ValueRange::unknown(result);
  if (is_float(operand) || is_float(result)) return any;
  if (std::ranges::all_of(operands, &ValueRange::is_constant)) {
    std::array<Bits, 3> bits{};
    std::ranges::transform(operands, bits.begin(), &ValueRange::bits);
    return ValueRange::exactly(result, evaluate(op, operand, result, bits));
  }
  const ValueRange& a = operands[0];
  const ValueRange& b = operands[operands.size() > 1 ? 1 : 0];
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
    case Op::Min:
      return both(result, ValueRange::between(result, std::min(a.low, b.low), std::min(a.high, b.high)),
                  either(a, b));
    case Op::Max:
      return both(result, ValueRange::between(result, std::max(a.low, b.low), std::max(a.high, b.high)),
                  either(a, b));
    case Op::Abs: return -a.low > any.high ? any : ValueRange::between(result, 0, std::max(-a.low, a.high));
    case Op::Select: return !operands[2].is_constant() ? either(a, b) : operands[2].low != 0 ? b : a;
    case Op::Convert:
    case Op::Bitcast:
      if (result == Scalar::Bool) return verdict(a.low > 0 || a.high < 0, false);
      return with_bits(result, wrapped(result, a.low, a.high), a.zeros, a.ones);
    case Op::AssumeRange:
      return with_low_bits(result, ValueRange::between(result, 0, kLargestAssumed), std::min(known, 24U),
                           a.ones);
    case Op::CountOneBits:
    case Op::CountLeadingZeros:
    case Op::CountTrailingZeros: return ValueRange::between(result, 0, bits_in(result));
    default: return any;
  }
}

}  // namespace lanework::passes
