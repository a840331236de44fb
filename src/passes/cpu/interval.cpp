#include "passes/cpu/interval.h"

#include <algorithm>
#include <bit>

namespace lanework::passes {
namespace {

using ir::Op;

uint32_t magnitude(const Interval& x) {
  return std::bit_width(
      static_cast<uint64_t>(std::max({-x.low.least(), x.low.most(), -x.high.least(), x.high.most()})));
}

bool is_non_negative(const Interval& x) { return x.low.least() >= 0; }

/// Reduces very large bounds to 32 bits, so that the next sum cannot overflow 64.
Interval limit_magnitude(const Interval& x) { return magnitude(x) > 48 ? x.as(Scalar::I32) : x; }

/// Builds the result of an operation that is increasing in both operands.
Interval from_both(Quantity low, Quantity high, const Interval& a, const Interval& b) {
  return {low, high, a.low_is_tight && b.low_is_tight, a.high_is_tight && b.high_is_tight,
          a.drifts || b.drifts};
}

/// Builds a result in which either bound may depend on any bound of the operands.
Interval from_all(Quantity low, Quantity high, const Interval& a, const Interval& b) {
  const bool is_tight = a.is_tight() && b.is_tight();
  return {low, high, is_tight, is_tight, a.drifts || b.drifts};
}

/// Returns `x` if the condition holds at dispatch time, and otherwise the full range of the type.
Interval provided(Quantity condition, Interval x, Scalar scalar) {
  x.low = choose(condition, x.low, condition.like(lowest_index(scalar)));
  x.high = choose(condition, x.high, condition.like(highest_index(scalar)));
  return x;
}

Interval negated(const Interval& x) {
  return {0 - x.high, 0 - x.low, x.high_is_tight, x.low_is_tight, x.drifts};
}

Interval product(const Interval& a, const Interval& b) {
  if (is_non_negative(a) && is_non_negative(b))
    return limit_magnitude(from_both(a.low * b.low, a.high * b.high, a, b));
  const std::array corners{a.low * b.low, a.high * b.low, a.low * b.high, a.high * b.high};
  return limit_magnitude(from_all(min(min(corners[0], corners[1]), min(corners[2], corners[3])),
                                  max(max(corners[0], corners[1]), max(corners[2], corners[3])), a, b));
}

/// Dividing by zero is dividing by one.
Interval quotient(const Interval& a, const Interval& b, Scalar scalar) {
  const Quantity least = max(b.low, 1);
  const Quantity most = max(b.high, 1);
  Interval result = from_all(a.low / most, a.high / least, a, b);
  if (!is_non_negative(a)) {
    result.low = min(result.low, a.low / least);
    result.high = max(result.high, a.high / most);
  }
  return provided(0 <= b.low, result, scalar);
}

Interval remainder(const Interval& a, const Interval& b, Scalar scalar) {
  const Quantity most = max(b.high, 1) - 1;
  const Interval result{max(min(a.low, 0), 0 - most), min(max(a.high, 0), most), a.low_is_tight,
                        b.high_is_tight && (a.high_is_tight || !b.high.is_constant())};
  return provided(0 <= b.low, result, scalar);
}

/// The interval of a shift count, which is taken modulo 32.
Interval shift_count(const Interval& count) {
  if (count.is_exact()) return from_both(count.low & 31, count.low & 31, count, count);
  const Quantity fits = (0 <= count.low) & (count.high <= 31);
  Precondition& owner = fits.owner();
  return from_both(owner.within(choose(fits, count.low, fits.like(0)), 0, 31),
                   owner.within(choose(fits, count.high, fits.like(31)), 0, 31), count, count);
}

Interval shifted_right(const Interval& a, const Interval& count) {
  if (count.is_exact()) return from_both(a.low >> count.low, a.high >> count.low, a, a);
  return from_all(min(a.low >> count.low, a.low >> count.high),
                  max(a.high >> count.low, a.high >> count.high), a, count);
}

/// The interval of `a & b`, for u32 operands.
Interval masked(const Interval& a, const Interval& b) {
  const bool keeps_all =
      b.high.is_constant() && b.is_exact() && all_ones(b.high) == b.high && a.high.most() <= b.high.most();
  if (keeps_all) return a;
  const bool rounds_down =
      b.low.is_constant() && b.is_exact() && std::has_single_bit(0 - static_cast<uint32_t>(b.low.least()));
  if (rounds_down || (a.is_exact() && b.is_exact())) return from_both(a.low & b.low, a.high & b.low, a, b);
  const auto limits_alone = [](const Interval& x) { return x.high_is_tight && !x.high.is_constant(); };
  return {a.low.like(0), min(a.high, b.high), true,
          (a.high_is_tight && b.high_is_tight) || (limits_alone(b) && b.is_exact())};
}

/// The interval of `a | b` or `a ^ b`, for u32 operands. The result differs from each operand by at most the
/// other.
Interval flipped(const Interval& a, const Interval& b) {
  Interval result = from_all(max(max(a.low - b.high, b.low - a.high), 0),
                             min(a.high + b.high, all_ones(max(a.high, b.high))), a, b);
  result.drifts = false;
  return result;
}

Interval lesser(const Interval& a, const Interval& b) {
  return {min(a.low, b.low), min(a.high, b.high), a.low_is_tight && b.low_is_tight,
          a.high_is_tight || b.high_is_tight, a.drifts || b.drifts};
}

}  // namespace

Interval Interval::of(const ValueRange& range, Precondition& owner) {
  return {owner.constant(static_cast<int64_t>(range.low)), owner.constant(static_cast<int64_t>(range.high)),
          range.low >= 0 || range.is_constant(), range.is_constant()};
}

Interval Interval::as(Scalar scalar) const {
  if (lowest_index(scalar) <= low.least() && high.most() <= highest_index(scalar)) return *this;
  if (is_exact()) {
    const Quantity wrapped = ((low - lowest_index(scalar)) & int64_t{UINT32_MAX}) + lowest_index(scalar);
    return from_both(wrapped, wrapped, *this, *this);
  }
  Interval result = provided((lowest_index(scalar) <= low) & (high <= highest_index(scalar)), *this, scalar);
  result.low = low.owner().within(result.low, lowest_index(scalar), highest_index(scalar));
  result.high = low.owner().within(result.high, lowest_index(scalar), highest_index(scalar));
  if ((!low_is_tight && low.least() < lowest_index(scalar)) ||
      (!high_is_tight && high.most() > highest_index(scalar))) {
    result.low_is_tight = lowest_index(scalar) == 0;
    result.high_is_tight = false;
  }
  return result;
}

Interval operator+(const Interval& a, const Interval& b) {
  return limit_magnitude(from_both(a.low + b.low, a.high + b.high, a, b));
}

Interval operator*(const Interval& a, const Interval& b) {
  const bool may_overflow = magnitude(a) + magnitude(b) > 62;
  return may_overflow ? product(a.as(Scalar::I32), b.as(Scalar::I32)) : product(a, b);
}

Interval either(const Interval& a, const Interval& b) {
  Interval result = from_both(min(a.low, b.low), max(a.high, b.high), a, b);
  result.drifts = a.drifts && b.drifts;
  return result;
}

std::optional<Interval> derive(Op op, Scalar scalar, const Interval& a, const Interval& b) {
  switch (op) {
    case Op::Add: return a + b;
    case Op::Sub: return a + negated(b);
    case Op::Neg: return negated(a);
    case Op::Not: return negated(a) + Interval::exactly(a.low.like(-1));
    case Op::Mul: return a * b;
    case Op::Div: return quotient(a.as(scalar), b.as(scalar), scalar);
    case Op::Rem: return remainder(a.as(scalar), b.as(scalar), scalar);
    case Op::Shl: {
      const Interval count = shift_count(b);
      return a * from_both(1 << count.low, 1 << count.high, count, count);
    }
    case Op::Shr: return shifted_right(a.as(scalar), shift_count(b));
    case Op::And: return masked(a.as(Scalar::U32), b.as(Scalar::U32));
    case Op::Or:
    case Op::Xor: return flipped(a.as(Scalar::U32), b.as(Scalar::U32));
    case Op::Min: return lesser(a.as(scalar), b.as(scalar));
    case Op::Max: return negated(lesser(negated(a.as(scalar)), negated(b.as(scalar))));
    default: return std::nullopt;
  }
}

Interval within_one_period(const Interval& whole, const Interval& dividend, Quantity divisor) {
  const Quantity period = min(max(divisor, 1), 1 << 30);  // So that the product below fits in 64 bits.
  const Quantity start = dividend.low / period * period;
  const Quantity fits = (0 <= dividend.low) & (divisor <= period) & (dividend.high - start <= divisor - 1);
  const auto bound = [&](Quantity tight, Quantity loose) {
    return fits.owner().within(choose(fits, tight - start, loose), whole.low.least(), whole.high.most());
  };
  return {bound(dividend.low, whole.low), bound(dividend.high, whole.high), whole.low_is_tight,
          whole.high_is_tight, whole.drifts};
}

}  // namespace lanework::passes
