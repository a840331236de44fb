// The run-time meaning of the primitives: the reference for every back end.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "ir/constant.h"
#include "ir/op.h"

namespace lanework::ir {

/// A primitive on scalars, the first of which has the type `operand`. It never fails: abstract integers wrap
/// too.
Bits evaluate(Op op, Scalar operand, Scalar result, std::span<const Bits> operands);

/// `out[i] = primitive(a[i], b[i], c[i])` for i < count, in one tight loop. Operands that the primitive lacks
/// must still be readable. A 64-bit scalar has its high word `pitch` words after its low one.
using ColumnFunction = void (*)(uint32_t* out, const uint32_t* a, const uint32_t* b, const uint32_t* c,
                                size_t count, size_t pitch);

/// The same as `evaluate`, for columns of concrete scalars.
ColumnFunction column_function(Op op, Scalar operand, Scalar result);

/// What changes nothing when a primitive of `combiner_of` combines a value with it.
Bits identity_of(Op combiner, Scalar scalar);

/// What a float is clamped to on its way to an integer: the ends of the integer's range, or the nearest
/// values inside it that the float can hold. A float that is narrower than the integer stops at its largest.
struct SaturationBounds {
  double low;
  double high;
};
SaturationBounds saturation_bounds(Scalar from, Scalar to);

}  // namespace lanework::ir
