#include "ir/formula.h"

#include <array>

namespace lanework::ir {
namespace {

bool works_on_half(Op op) {
  return (op >= Op::Add && op <= Op::Div) || is_comparison(op) || op == Op::Neg || op == Op::Abs ||
         op == Op::Select || op == Op::Convert || op == Op::Bitcast;
}

}  // namespace

Number Number::apply(Op op, Scalar result, std::initializer_list<Number> others) const {
  const bool widen = scalar() == Scalar::F16 && !works_on_half(op);
  std::array<Term, 3> terms;
  size_t count = 0;
  const auto add = [&](Number operand) {
    terms[count++] = (widen && operand.scalar() == Scalar::F16 ? operand.to(Scalar::F32) : operand).term();
  };
  add(*this);
  for (const Number other : others) add(other);
  const Scalar computed = widen && result == Scalar::F16 ? Scalar::F32 : result;
  return Number(*arithmetic_, arithmetic_->apply(op, computed, {terms.data(), count})).to(result);
}

}  // namespace lanework::ir
