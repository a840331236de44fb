// The meaning of every arithmetic operation, in terms of scalar primitives. The constant evaluator, the
// interpreter and the compiler each supply the primitives, and so agree on the rest.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/constant.h"
#include "ir/op.h"

namespace lanework::ir {

/// An opaque reference to a scalar. Only the Arithmetic that made it can interpret the handle.
struct Term {
  Scalar scalar = Scalar::Bool;
  uint64_t handle = 0;
};

class Arithmetic {
 public:
  virtual ~Arithmetic() = default;
  virtual Term constant(Scalar scalar, Bits bits) = 0;
  /// Applies a primitive. On types narrower than 32 bits it is only called for Select, Bitcast and the
  /// conversions that `converts_directly` allows; on f16, also for Add, Sub, Mul, Div, Neg, Abs and the
  /// comparisons.
  virtual Term apply(Op op, Scalar result, std::span<const Term> operands) = 0;
};

/// A value flattened to scalars: a matrix in column-major order, a struct in member order.
struct Operand {
  const Type* type = nullptr;
  std::vector<Term> terms;
};

/// Expands an operation that has the trait kArithmetic into primitives, and returns the result's scalars.
std::vector<Term> expand(Arithmetic& arithmetic, Op op, const Type* result,
                         std::span<const Operand> operands);

}  // namespace lanework::ir
