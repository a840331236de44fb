// Infix notation for component-wise arithmetic on the IR's tiles and scalars.
#pragma once

#include "ir/builder.h"

namespace lanework::tile {

/// A value, with the builder that operations on it are appended to. A scalar stands for every element.
class Term {
 public:
  Term(ir::Builder& builder, ir::Value* value) : builder_(&builder), value_(value) {}

  ir::Value* value() const { return value_; }
  Scalar scalar() const { return value_->scalar(); }

  /// A scalar constant of this term's type.
  Term like(double number) const { return with_bits(bits_of(scalar(), number)); }
  Term with_bits(Bits bits) const { return {*builder_, builder_->module().constant(scalar(), bits)}; }

  Term apply(ir::Op op, Scalar result, std::initializer_list<Term> others = {}) const {
    ir::Values operands{value_};
    const ir::Type* shape = value_->type;
    for (const Term& other : others) {
      operands.push_back(other.value_);
      if (shape->is_scalar()) shape = other.value_->type;
    }
    return {*builder_, builder_->emit(op, with_scalar(shape, result), std::move(operands))};
  }
  Term operator()(ir::Op op, std::initializer_list<Term> others = {}) const {
    return apply(op, is_comparison(op) ? Scalar::Bool : scalar(), others);
  }

  Term to(Scalar kind) const {
    if (kind == scalar()) return *this;
    if (!value_->is_constant() || !is_integer(scalar()) || !is_integer(kind))
      return apply(ir::Op::Convert, kind);
    return {*builder_,
            builder_->module().constant(kind, wrap_to(kind, to_integer(scalar(), value_->bits())))};
  }
  /// The same bits, as a type of the same size.
  Term as(Scalar kind) const { return kind == scalar() ? *this : apply(ir::Op::Bitcast, kind); }
  Term bits() const { return as(unsigned_of(scalar())); }

  Term reshaped(const std::vector<uint32_t>& shape) const { return rearranged(ir::Op::Reshape, shape); }
  /// It must be a scalar, or have as many axes as the shape.
  Term broadcast(const std::vector<uint32_t>& shape) const { return rearranged(ir::Op::Broadcast, shape); }

 private:
  Term rearranged(ir::Op op, const std::vector<uint32_t>& shape) const {
    const ir::Type* type = ir::tile_type(scalar(), shape);
    return type == value_->type ? *this : Term(*builder_, builder_->emit(op, type, {value_}));
  }

  ir::Builder* builder_;
  ir::Value* value_;
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LANEWORK_INFIX(symbol, op)                                           \
  inline Term operator symbol(Term a, Term b) { return a(ir::Op::op, {b}); } \
  inline Term operator symbol(Term a, double b) { return a symbol a.like(b); }
// NOLINTEND(bugprone-macro-parentheses)
LANEWORK_INFIX(+, Add)
LANEWORK_INFIX(-, Sub)
LANEWORK_INFIX(*, Mul)
LANEWORK_INFIX(/, Div)
LANEWORK_INFIX(%, Rem)
LANEWORK_INFIX(&, And)
LANEWORK_INFIX(|, Or)
LANEWORK_INFIX(^, Xor)
LANEWORK_INFIX(==, Eq)
LANEWORK_INFIX(!=, Ne)
LANEWORK_INFIX(<, Lt)
LANEWORK_INFIX(<=, Le)
LANEWORK_INFIX(>, Gt)
LANEWORK_INFIX(>=, Ge)
#undef LANEWORK_INFIX

inline Term operator-(Term a) { return a(ir::Op::Neg); }
inline Term operator~(Term a) { return a(ir::Op::Not); }
inline Term shifted(ir::Op op, Term a, uint32_t count) { return a(op, {a.with_bits(count).to(Scalar::U32)}); }
inline Term operator<<(Term a, uint32_t count) { return shifted(ir::Op::Shl, a, count); }
inline Term operator>>(Term a, uint32_t count) { return shifted(ir::Op::Shr, a, count); }
inline Term abs(Term a) { return a(ir::Op::Abs); }
inline Term min(Term a, Term b) { return a(ir::Op::Min, {b}); }
/// `condition ? if_true : if_false`
inline Term choose(Term condition, Term if_true, Term if_false) {
  return if_false(ir::Op::Select, {if_true, condition});
}

}  // namespace lanework::tile
