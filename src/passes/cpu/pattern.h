// How a value differs across the lanes of a gang.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/module.h"
#include "passes/value_range.h"

namespace lanework::passes {

/// Partitions the lanes into classes, whose first lane is the *leader*. A lane's value is its leader's plus a
/// compile-time offset, modulo 2^32. So one scalar per leader represents the value for the whole gang.
///
/// One class can describe a uniform value, a constant stride, or `(lane / 2) * 32 + (lane & 1) * 8`. In a
/// gang that spans two rows, `y * width + x` has two classes.
struct Pattern {
  struct Lane {
    uint8_t leader = 0;
    int32_t offset = 0;

    auto operator<=>(const Lane&) const = default;
  };

  /// The least and greatest offsets in a class.
  struct Spread {
    int64_t least = 0;
    int64_t most = 0;
  };

  std::vector<Lane> lanes;

  auto operator<=>(const Pattern&) const = default;

  std::vector<uint32_t> leaders() const;
  /// The value in `lane` minus that in `from`. Both must be in the same class.
  int32_t distance(uint32_t lane, uint32_t from) const;
  /// The spread of this pattern's offsets over one class of a finer pattern, relative to that class's leader.
  Spread spread(const Pattern& finer, uint32_t leader) const;
  bool is_uniform() const;
};

/// A value with more classes counts as varying, so its pattern is not worked out.
constexpr size_t kMostClasses = 16;

/// Whether values of this type can be patterned. Those of other types are either uniform or varying.
constexpr bool has_patterns(Scalar scalar) { return is_int32(scalar) || scalar == Scalar::Bool; }

/// A speculative assumption that a result's pattern depends on. A guard checks it at run time.
enum class Guess : uint8_t {
  None,
  NonNegative,   ///< The first operand is in [0, 2^31) in every lane.
  SameQuotient,  ///< NonNegative, and the quotient is the same throughout each class.
  FirstWins,     ///< Min or max picks its first operand in every lane.
  SecondWins,
  SameOutcome,  ///< A comparison comes out the same throughout each class.
};

/// The range of the value in each leader lane, indexed by lane. It holds whether or not the lane is active.
using LeaderRanges = std::vector<ValueRange>;

struct PatternOperand {
  const Pattern* pattern;
  const LeaderRanges* ranges;
  Scalar scalar;
  bool is_small = false;  ///< Whether every lane is known to be in [0, 2^31).

  ValueRange range(uint32_t lane) const;
};

struct DerivedPattern {
  Pattern pattern;
  LeaderRanges ranges;
  Guess guess = Guess::None;
};

/// The pattern of a primitive's result, which at worst has a class for each lane.
DerivedPattern derive_pattern(ir::Op op, Scalar result, std::span<const PatternOperand> operands);

/// The join of two patterns: the coarsest pattern that describes any value that has `a` or `b`.
Pattern either(const Pattern& a, const Pattern& b);

}  // namespace lanework::passes
