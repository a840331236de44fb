// The range and known bits of an integer or a bool.
#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "ir/constant.h"
#include "ir/op.h"

namespace lanework::passes {

struct ValueRange {
  Integer low = 0;  ///< The range is signed if the type is.
  Integer high = UINT32_MAX;
  Bits zeros = 0;  ///< The bits known to be 0, within the type's width.
  Bits ones = 0;

  /// The full range of the type. Floats are not analysed, so they always have this.
  static ValueRange unknown(Scalar scalar);
  static ValueRange exactly(Scalar scalar, Bits bits);
  static ValueRange between(Scalar scalar, Integer low, Integer high);

  bool is_constant() const { return low == high; }
  /// The value's bits. It must be a constant.
  Bits bits() const { return ones; }
  bool is_within(Integer least, Integer most) const { return least <= low && high <= most; }
  bool fits(Scalar scalar) const { return is_within(lowest_integer(scalar), highest_integer(scalar)); }
  /// How many of the lowest bits are known.
  uint32_t known_low_bits() const { return std::countr_one(zeros | ones); }
};

/// The union (join) of two ranges.
ValueRange either(const ValueRange& a, const ValueRange& b);
/// The intersection (meet) of two ranges.
ValueRange both(Scalar scalar, const ValueRange& a, const ValueRange& b);

/// The transfer function: the range of a primitive's result, given those of its operands. `operand` is the
/// type of the first operand.
ValueRange derive(ir::Op op, Scalar operand, Scalar result, std::span<const ValueRange> operands);

}  // namespace lanework::passes
