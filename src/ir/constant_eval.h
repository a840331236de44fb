// Constant evaluation by WGSL's rules, under which overflow and undefined results are compile errors.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <utility>

#include "base/source.h"
#include "ir/constant.h"
#include "ir/op.h"

namespace lanework::ir {

/// Throws a CompileError at the span if the constant operands alone make the operation invalid, as a zero
/// divisor does. Operands that are not constant are null.
void check_operands(Op op, const Type* result, std::span<const Constant* const> operands, Span span);

/// Evaluates an operation that has the trait kArithmetic. Throws a CompileError at the span if it has no
/// finite result.
Constant evaluate_constant(Op op, const Type* result, std::span<const Constant* const> operands, Span span);

/// Like `evaluate_constant`, but with run-time semantics, so it never fails.
Constant fold_constant(Op op, const Type* result, std::span<const Constant* const> operands);

/// Converts constants scalar by scalar. Each shared part is converted once, so a constant that doubles at
/// every level of nesting stays small.
class ConstantConverter {
 public:
  /// `to` must have the constant's shape. Throws a CompileError at the span if a scalar does not fit.
  Constant convert(const Constant& constant, const Type* to, Span span);

 private:
  struct Conversion {
    Constant from;  ///< Kept alive so that no other constant reuses its `identity()`.
    Constant to;
  };
  std::map<std::pair<const void*, const Type*>, Conversion> done_;
};

}  // namespace lanework::ir
