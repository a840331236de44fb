#include "ir/formula.h"

#include <algorithm>
#include <array>
#include <vector>

namespace lanework::ir {
namespace {

bool is_primitive_on(Scalar scalar, Op op) {
  const bool is_basic =
      (op >= Op::Add && op <= Op::Div) || is_comparison(op) || op == Op::Neg || op == Op::Abs;
  return widened(scalar) == scalar || op == Op::Select || (scalar == Scalar::F16 && is_basic);
}

/// Converts to f32 with round-to-odd: an inexact result is the neighbour whose last bit is set. Rounding that
/// to a narrower float has no double-rounding error.
Number round_to_odd(Number x) {
  if (is_integer(x.scalar()) && bits_in(x.scalar()) == 64) {
    // Past 2^53 a double would round too, so one sticky bit stands for the lowest eleven.
    const Number sticky = choose((x & 0x7FF) != 0, (x | 0x800) & ~x.like(0x7FF), x);
    x = choose(abs(x.to(Scalar::F64)) < 0x1p53, x, sticky);
  }
  const Number exact = x.to(Scalar::F64);
  const Number nearest = exact.to(Scalar::F32);
  const Number back = nearest.to(Scalar::F64);
  const Number toward_zero = nearest.as(Scalar::U32) - (abs(back) > abs(exact)).to(Scalar::U32);
  return (toward_zero | (back != exact).to(Scalar::U32)).as(Scalar::F32);
}

}  // namespace

Number Number::primitive(Op op, Scalar result, std::span<const Number> others) const {
  std::array<Term, 3> terms{term_};
  std::ranges::transform(others, terms.begin() + 1, &Number::term);
  return {*arithmetic_, arithmetic_->apply(op, result, {terms.data(), 1 + others.size()})};
}

Number Number::apply(Op op, Scalar result, std::initializer_list<Number> others) const {
  if (op == Op::Convert) return to(result);
  if (is_primitive_on(scalar(), op)) return primitive(op, result, others);
  const uint32_t spare = 32 - bits_in(scalar());
  switch (op) {
    case Op::Shl:
    case Op::Shr: return to(widened(scalar()))(op, {*others.begin() & (bits_in(scalar()) - 1)}).to(result);
    case Op::CountOneBits: return as(Scalar::U32)(op).to(result);
    case Op::CountLeadingZeros: return (as(Scalar::U32)(op) - spare).to(result);
    case Op::CountTrailingZeros: return (as(Scalar::U32) | (1 << bits_in(scalar())))(op).to(result);
    case Op::ReverseBits: return (as(Scalar::U32)(op) >> spare).to(result);
    default: break;
  }
  const Number first = to(widened(scalar()));
  std::vector<Number> rest;
  for (const Number other : others) rest.push_back(other.to(widened(other.scalar())));
  return first.primitive(op, widened(result), rest).to(result);
}

Number Number::to(Scalar kind) const {
  const Scalar from = scalar();
  if (kind == from) return *this;
  if (converts_directly(from, kind)) return primitive(Op::Convert, kind);
  if (from == Scalar::F16 && is_integer(kind) && bits_in(kind) == 64)
    return to(integer_of(32, is_signed(kind))).to(kind);
  if (widened(from) != from) return to(widened(from)).to(kind);
  if (is_integer(kind)) {
    const auto low = static_cast<double>(lowest_integer(kind));
    return clamp(to(widened(kind)), low, static_cast<double>(highest_integer(kind))).to(kind);
  }
  // An integer that f32 would round is too large for every narrow float but bf16.
  const bool may_round_twice = is_float(from) || (is_integer(from) && kind == Scalar::BF16);
  return (may_round_twice ? round_to_odd(*this) : to(Scalar::F32)).to(kind);
}

Number Number::as(Scalar kind) const {
  if (kind == scalar()) return *this;
  if (bits_in(kind) == bits_in(scalar())) return primitive(Op::Bitcast, kind);
  return as(unsigned_of(scalar())).to(unsigned_of(kind)).as(kind);
}

}  // namespace lanework::ir
