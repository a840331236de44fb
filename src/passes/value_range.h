// What is known of an integer or a bool: its range and some of its bits.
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
  Bits zeros = 0;  ///< The bits known to be 0, of those that the type has.
  Bits ones = 0;

  /// What the kind alone tells. Floats never have a better range.
  static ValueRange unknown(Scalar scalar);
  static ValueRange exactly(Scalar scalar, Bits bits);
  static ValueRange between(Scalar scalar, Integer low, Integer high);

  bool is_constant() const { return low == high; }
  /// Of a constant.
  Bits bits() const { return ones; }
  bool is_within(Integer least, Integer most) const { return least <= low && high <= most; }
  bool fits(Scalar scalar) const { return is_within(lowest_integer(scalar), highest_integer(scalar)); }
  /// How many of the lowest bits are known.
  uint32_t known_low_bits() const { return std::countr_one(zeros | ones); }
};

/// What holds if either does.
ValueRange either(const ValueRange& a, const ValueRange& b);
/// What holds if both do.
ValueRange both(Scalar scalar, const ValueRange& a, const ValueRange& b);

/// The range of a primitive's result, from those of its operands, the first of which has the kind `operand`.
ValueRange derive(ir::Op op, Scalar operand, Scalar result, std::span<const ValueRange> operands);

}  // namespace lanework::passes
