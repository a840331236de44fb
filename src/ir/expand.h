// The meaning of every arithmetic operation, in terms of scalar primitives. The constant evaluator, the
// interpreter and the compiler each supply the primitives, and so agree on the rest.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/constant.h"
#include "ir/op.h"

namespace lanework::ir {

/// A scalar in the hands of an Arithmetic, which alone knows what the handle means.
struct Term {
  Scalar scalar = Scalar::Bool;
  uint64_t handle = 0;
};

class Arithmetic {
 public:
  virtual ~Arithmetic() = default;
  virtual Term constant(Scalar scalar, Bits bits) = 0;
  /// A primitive. A type narrower than 32 bits gets only Select, Bitcast and the conversions that
  /// `converts_directly` allows; f16 also gets Add, Sub, Mul, Div, Neg, Abs and the comparisons.
  virtual Term apply(Op op, Scalar result, std::span<const Term> operands) = 0;
};

/// A value's scalars in order: a matrix by columns, a struct by members.
struct Operand {
  const Type* type = nullptr;
  std::vector<Term> terms;
};

/// The scalars of the result of any operation with the trait kComposite.
std::vector<Term> expand(Arithmetic& arithmetic, Op op, const Type* result,
                         std::span<const Operand> operands);

}  // namespace lanework::ir
