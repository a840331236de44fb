// Symbolic interval arithmetic: ranges whose bounds are formulas that are evaluated at dispatch time.
#pragma once

#include <optional>

#include "ir/module.h"
#include "passes/cpu/precondition.h"
#include "passes/value_range.h"

namespace lanework::passes {

/// The values that an integer can take in a run of workgroups: `low` to `high`, modulo 2^32. Sums and
/// products can therefore ignore wrapping, and i32 and u32 differ only when they are compared or divided.
struct Interval {
  Quantity low;
  Quantity high;
  // A bound is *tight* if the kernel is likely to reach it. The worst-case bound of loaded data is not tight.
  bool low_is_tight = true;
  bool high_is_tight = true;
  /// Whether the value moves steadily with the workgroup id, so that it reaches a limit only at the edge of
  /// the dispatch.
  bool drifts = false;

  static Interval exactly(Quantity value) { return {value, value}; }
  static Interval of(const ValueRange& range, Precondition& owner);

  bool is_exact() const { return low == high; }
  bool is_tight() const { return low_is_tight && high_is_tight; }
  /// The interval with its bounds inside the range of `scalar`. If it wraps, the result is that whole range.
  Interval as(Scalar scalar) const;
};

/// The bounds of i32 or u32.
constexpr int64_t lowest_index(Scalar scalar) { return static_cast<int64_t>(lowest_integer(scalar)); }
constexpr int64_t highest_index(Scalar scalar) { return static_cast<int64_t>(highest_integer(scalar)); }

Interval operator+(const Interval& a, const Interval& b);
Interval operator*(const Interval& a, const Interval& b);
/// The union (join) of two intervals.
Interval either(const Interval& a, const Interval& b);

/// The transfer function: the interval of `a op b` in type `scalar`, or nullopt if there is no rule for `op`.
/// A unary primitive ignores b.
std::optional<Interval> derive(ir::Op op, Scalar scalar, const Interval& a, const Interval& b);

/// Tightens `whole`, the interval of `dividend % divisor`, where the dividend stays between two multiples of
/// an exact divisor. Both must already be in the range of their type.
Interval within_one_period(const Interval& whole, const Interval& dividend, Quantity divisor);

}  // namespace lanework::passes
