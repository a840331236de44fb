// What is known of an integer or a bool: its range and some of its bits.
#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "ir/constant.h"
#include "ir/op.h"

namespace lanework::passes {

struct Fact {
  int64_t low = 0;  ///< The range is signed for an i32.
  int64_t high = UINT32_MAX;
  uint32_t zeros = 0;  ///< The bits known to be 0.
  uint32_t ones = 0;

  /// What the kind alone tells. Floats never have a better fact.
  static Fact unknown(ir::Scalar scalar);
  static Fact exactly(ir::Scalar scalar, ir::Bits bits);
  static Fact between(ir::Scalar scalar, int64_t low, int64_t high);

  bool is_constant() const { return low == high; }
  ir::Bits bits() const { return static_cast<uint32_t>(low); }
  bool is_within(int64_t least, int64_t most) const { return least <= low && high <= most; }
  /// How many of the lowest bits are known.
  uint32_t known_low_bits() const { return std::countr_one(zeros | ones); }
};

/// What holds if either does.
Fact either(const Fact& a, const Fact& b);
/// What holds if both do.
Fact both(ir::Scalar scalar, const Fact& a, const Fact& b);

/// The fact of a primitive's result, from those of its operands, the first of which has the kind `operand`.
Fact derive(ir::Op op, ir::Scalar operand, ir::Scalar result, std::span<const Fact> operands);

}  // namespace lanework::passes
