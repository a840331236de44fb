// How a value differs across the lanes of a gang.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/module.h"
#include "passes/value_range.h"

namespace lanework::passes {

/// The lanes fall into classes, each led by its first lane. A lane's value is its leader's plus an offset
/// that is known at compile time, modulo 2^32. So the scalars of the leaders stand for the whole gang.
///
/// With one class this is a uniform value, a stride, or `(lane / 2) * 32 + (lane & 1) * 8`. A gang of two
/// rows has two classes for `y * width + x`.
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
  /// How far a lane's value is from that of another in its class.
  int32_t distance(uint32_t lane, uint32_t from) const;
  /// The spread of this pattern over a class of a finer one, measured from that class's leader.
  Spread spread(const Pattern& finer, uint32_t leader) const;
  bool is_uniform() const;
};

/// A value of any other type is either uniform or varying.
constexpr bool has_patterns(Scalar scalar) { return is_int32(scalar) || scalar == Scalar::Bool; }

/// What must be checked at run time for an instruction's result to have its pattern.
enum class Guess : uint8_t {
  None,
  NonNegative,   ///< The first operand is in [0, 2^31) in every lane.
  SameQuotient,  ///< That, and dividing it gives one quotient in each class.
  FirstWins,     ///< Min or max picks its first operand in every lane.
  SecondWins,
  SameOutcome,  ///< A comparison comes out the same throughout each class.
};

/// The range of each lane's value, were it to run whether it is active or not. Only leaders have one.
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

/// The coarsest pattern that a value has if it has either.
Pattern either(const Pattern& a, const Pattern& b);

}  // namespace lanework::passes
