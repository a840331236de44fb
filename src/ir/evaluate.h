// The run-time meaning of the primitives: the reference for every back end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "ir/constant.h"
#include "ir/op.h"

namespace lanework::ir {

/// Evaluates a primitive on scalars. `operand` is the type of the first one. It never fails: even abstract
/// integers wrap.
Bits evaluate(Op op, Scalar operand, Scalar result, std::span<const Bits> operands);

/// `out[i] = primitive(a[i], b[i], c[i])` for i < count, in one tight loop. Operands that the primitive lacks
/// must still be readable. A 64-bit scalar has its high word `pitch` words after its low one.
using ColumnFunction = void (*)(uint32_t* out, const uint32_t* a, const uint32_t* b, const uint32_t* c,
                                size_t count, size_t pitch);

/// Returns the array form of `evaluate`. The types must be concrete.
ColumnFunction column_function(Op op, Scalar operand, Scalar result);

/// Returns the identity element of an operation that `combiner_of` can return.
Bits identity_of(Op combiner, Scalar scalar);

/// The bounds to which a float is clamped before conversion to an integer: the ends of the integer's range,
/// or the nearest values inside it that the float can represent. If the float's finite range is smaller, it
/// sets the bounds.
struct SaturationBounds {
  double low;
  double high;
};
SaturationBounds saturation_bounds(Scalar from, Scalar to);

}  // namespace lanework::ir
