// The run-time meaning of the primitives: the reference for every back end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "ir/constant.h"
#include "ir/op.h"

namespace lanework::ir {

/// A primitive on scalars of the kind `operand` (that of the first). It never fails: abstract integers wrap
/// too.
Bits evaluate(Op op, Scalar operand, Scalar result, std::span<const Bits> operands);

/// `out[i] = primitive(a[i], b[i], c[i])` for i < count, in one tight loop. Operands that the primitive lacks
/// must still be readable.
using ColumnFunction = void (*)(uint32_t* out, const uint32_t* a, const uint32_t* b, const uint32_t* c,
                                size_t count);

/// The same as `evaluate`, for columns of concrete scalars.
ColumnFunction column_function(Op op, Scalar operand, Scalar result);

}  // namespace lanework::ir
