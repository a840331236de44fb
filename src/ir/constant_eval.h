// Arithmetic as WGSL does it before a kernel runs: what would wrap, overflow or be undefined is an error.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <utility>

#include "base/source.h"
#include "ir/constant.h"
#include "ir/op.h"

namespace lanework::ir {

/// Throws a CompileError at the span if the operands that are known (the others are null) already make the
/// operation wrong, as a divisor of zero does.
void check_operands(Op op, const Type* result, std::span<const Constant* const> operands, Span span);

/// Any operation with the trait kComposite. Throws a CompileError at the span if it has no finite result.
Constant evaluate_constant(Op op, const Type* result, std::span<const Constant* const> operands, Span span);

/// The same as a kernel would compute it, which never fails.
Constant fold_constant(Op op, const Type* result, std::span<const Constant* const> operands);

/// Converts constants scalar by scalar. Each shared part is converted once, so a constant that doubles at
/// every level of nesting stays small.
class ConstantConverter {
 public:
  /// The type has the constant's shape. Throws a CompileError at the span if a scalar does not fit.
  Constant convert(const Constant& constant, const Type* to, Span span);

 private:
  struct Conversion {
    Constant from;  ///< Keeps its identity from being used again.
    Constant to;
  };
  std::map<std::pair<const void*, const Type*>, Conversion> done_;
};

}  // namespace lanework::ir
