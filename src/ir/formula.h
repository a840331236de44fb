// Infix notation over an Arithmetic, so that formulas read as they do on paper.
#pragma once

#include <initializer_list>

#include "ir/expand.h"

namespace lanework::ir {

class Number {
 public:
  Number(Arithmetic& arithmetic, Term term) : arithmetic_(&arithmetic), term_(term) {}

  Term term() const { return term_; }
  Scalar scalar() const { return term_.scalar; }

  /// Makes a constant. `like` gives it this number's type, and the other two take a type.
  Number like(double value) const { return constant(scalar(), value); }
  Number constant(Scalar kind, double value) const { return with_bits(kind, bits_of(kind, value)); }
  Number with_bits(Scalar kind, Bits bits) const { return {*arithmetic_, arithmetic_->constant(kind, bits)}; }

  /// Applies a primitive with this number as its first operand. A narrow type is promoted to 32 bits if
  /// necessary.
  Number apply(Op op, Scalar result, std::initializer_list<Number> others = {}) const;
  Number operator()(Op op, std::initializer_list<Number> others = {}) const {
    return apply(op, scalar(), others);
  }

  /// Converts to any type, through intermediate types if necessary.
  Number to(Scalar kind) const;
  /// Reinterprets the bits as another type, truncating or zero-extending them if the widths differ.
  Number as(Scalar kind) const;

 private:
  Number primitive(Op op, Scalar result, std::span<const Number> others = {}) const;

  Arithmetic* arithmetic_;
  Term term_;
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LANEWORK_INFIX(symbol, expression)                                         \
  inline Number operator symbol(Number a, Number b) { return expression; }         \
  inline Number operator symbol(Number a, double b) { return a symbol a.like(b); } \
  inline Number operator symbol(double a, Number b) { return b.like(a) symbol b; }
// NOLINTEND(bugprone-macro-parentheses)
LANEWORK_INFIX(+, a(Op::Add, {b}))
LANEWORK_INFIX(-, a(Op::Sub, {b}))
LANEWORK_INFIX(*, a(Op::Mul, {b}))
LANEWORK_INFIX(/, a(Op::Div, {b}))
LANEWORK_INFIX(&, a(Op::And, {b}))
LANEWORK_INFIX(|, a(Op::Or, {b}))
LANEWORK_INFIX(^, a(Op::Xor, {b}))
LANEWORK_INFIX(==, a.apply(Op::Eq, Scalar::Bool, {b}))
LANEWORK_INFIX(!=, a.apply(Op::Ne, Scalar::Bool, {b}))
LANEWORK_INFIX(<, a.apply(Op::Lt, Scalar::Bool, {b}))
LANEWORK_INFIX(<=, a.apply(Op::Le, Scalar::Bool, {b}))
LANEWORK_INFIX(>, b < a)
LANEWORK_INFIX(>=, b <= a)
#undef LANEWORK_INFIX

inline Number operator-(Number a) { return a(Op::Neg); }
inline Number operator~(Number a) { return a(Op::Not); }
inline Number operator<<(Number a, Number count) { return a(Op::Shl, {count}); }
inline Number operator>>(Number a, Number count) { return a(Op::Shr, {count}); }
inline Number operator<<(Number a, uint32_t count) { return a << a.constant(Scalar::U32, count); }
inline Number operator>>(Number a, uint32_t count) { return a >> a.constant(Scalar::U32, count); }

/// `a - b`, never fused with a multiply. Fusing would leave a rounding error in a remainder that should be
/// zero.
inline Number sub_unfused(Number a, Number b) { return a(Op::SubUnfused, {b}); }
inline Number abs(Number a) { return a(Op::Abs); }
inline Number sqrt(Number a) { return a(Op::Sqrt); }
inline Number min(Number a, Number b) { return a(Op::Min, {b}); }
inline Number max(Number a, Number b) { return a(Op::Max, {b}); }
inline Number clamp(Number a, double low, double high) { return min(max(a, a.like(low)), a.like(high)); }
/// `condition ? if_true : if_false`
inline Number choose(Number condition, Number if_true, Number if_false) {
  return if_false(Op::Select, {if_true, condition});
}

}  // namespace lanework::ir
