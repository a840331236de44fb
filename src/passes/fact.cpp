#include "passes/fact.h"

#include <algorithm>
#include <array>

#include "ir/evaluate.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint32_t kSign = 0x80000000;

uint32_t low_mask(uint32_t bits) { return bits >= 32 ? UINT32_MAX : (1U << bits) - 1; }

/// Lets the range and the bits each sharpen the other.
Fact sharpen(Scalar scalar, Fact fact) {
  const uint32_t open_sign = scalar == Scalar::I32 ? kSign & ~(fact.zeros | fact.ones) : 0;
  const int64_t low = std::max(fact.low, to_integer(scalar, fact.ones | open_sign));
  const int64_t high = std::min(fact.high, to_integer(scalar, ~fact.zeros & ~open_sign));
  const uint32_t step = low_mask(fact.known_low_bits());
  fact.low = low + ((fact.ones - static_cast<uint32_t>(low)) & step);
  fact.high = high - ((static_cast<uint32_t>(high) - fact.ones) & step);
  if (fact.low > fact.high) return Fact::unknown(scalar);  // Unreachable code, where anything will do.

  const auto first = static_cast<uint32_t>(fact.low);
  const uint32_t shared = ~low_mask(std::bit_width(first ^ static_cast<uint32_t>(fact.high)));
  fact.zeros |= ~first & shared;
  fact.ones |= first & shared;
  return fact;
}

Fact with_bits(Scalar scalar, Fact fact, uint32_t zeros, uint32_t ones) {
  fact.zeros |= zeros;
  fact.ones |= ones;
  return sharpen(scalar, fact);
}

Fact with_low_bits(Scalar scalar, const Fact& fact, uint32_t count, uint32_t value) {
  return with_bits(scalar, fact, ~value & low_mask(count), value & low_mask(count));
}

/// A range of exact results, wrapped into the kind. It survives if both ends wrap alike.
Fact wrapped(Scalar scalar, int64_t low, int64_t high) {
  const int64_t least = Fact::unknown(scalar).low;
  const int64_t turns = (low - least) >> 32;
  if (turns != (high - least) >> 32) return Fact::unknown(scalar);
  return Fact::between(scalar, low - (turns << 32), high - (turns << 32));
}

Fact multiply(Scalar scalar, const Fact& a, const Fact& b) {
  const auto magnitude = [](const Fact& fact) {
    return std::bit_width(static_cast<uint64_t>(std::max(-fact.low, fact.high)));
  };
  Fact range = Fact::unknown(scalar);
  if (magnitude(a) + magnitude(b) < 62) {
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
  const int64_t least = std::max<int64_t>(b.low, 1);  // Dividing by zero is dividing by one.
  const int64_t most = std::max<int64_t>(b.high, 1);
  return Fact::between(scalar, std::min(a.low / least, a.low / most),
                       std::max(a.high / least, a.high / most));
}

Fact remainder(Scalar scalar, const Fact& a, const Fact& b) {
  const int64_t most = std::max<int64_t>({-b.low, b.high, 1}) - 1;
  return Fact::between(scalar, std::clamp<int64_t>(a.low, -most, 0), std::clamp<int64_t>(a.high, 0, most));
}

Fact shift_right(Scalar scalar, const Fact& a, const Fact& b) {
  if (!b.is_constant())
    return Fact::between(scalar, std::min<int64_t>(a.low, 0), std::max<int64_t>(a.high, 0));
  const uint32_t count = b.bits() % 32;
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
  if (scalar == Scalar::Bool) return {0, 1, ~1U};
  return scalar == Scalar::I32 ? Fact{INT32_MIN, INT32_MAX} : Fact{};
}

Fact Fact::exactly(Scalar scalar, Bits bits) {
  if (is_float(scalar)) return {};
  return {to_integer(scalar, bits), to_integer(scalar, bits), ~static_cast<uint32_t>(bits),
          static_cast<uint32_t>(bits)};
}

Fact Fact::between(Scalar scalar, int64_t low, int64_t high) { return sharpen(scalar, {low, high}); }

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
  if (is_float(operand) || is_float(result))
    return operand == Scalar::F16 && op == Op::Bitcast ? Fact::between(result, 0, 0xFFFF) : any;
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
    case Op::Shl:
      if (b.high > 30) return any;
      return multiply(result, a,
                      with_low_bits(result, Fact::between(result, 1 << b.low, 1 << b.high), b.low, 0));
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
    case Op::Abs: return a.low == INT32_MIN ? any : Fact::between(result, 0, std::max(-a.low, a.high));
    case Op::Select: return !operands[2].is_constant() ? either(a, b) : operands[2].low != 0 ? b : a;
    case Op::Convert:
    case Op::Bitcast:
      if (result == Scalar::Bool) return verdict(a.low > 0 || a.high < 0, false);
      return with_bits(result, wrapped(result, a.low, a.high), a.zeros, a.ones);
    case Op::Small:
      return with_low_bits(result, Fact::between(result, 0, kLargestSmall), std::min(known, 24U), a.ones);
    case Op::CountOneBits:
    case Op::CountLeadingZeros:
    case Op::CountTrailingZeros: return Fact::between(result, 0, 32);
    default: return any;
  }
}

}  // namespace lanework::passes
