// Ranges whose ends are known only when the kernel is dispatched.
#pragma once

#include <optional>

#include "ir/module.h"
#include "passes/cpu/precondition.h"
#include "passes/value_range.h"

namespace lanework::passes {

/// What an integer can be in a run of workgroups: some number from `low` to `high`, modulo 2^32. So sums and
/// products need no care for wrapping, and i32 and u32 are alike until they are compared or divided.
struct Interval {
  Quantity low;
  Quantity high;
  // An end is tight if the kernel is likely to reach it. One that is only the limit of loaded data is not.
  bool low_is_tight = true;
  bool high_is_tight = true;
  /// Whether it moves steadily with the workgroup id, so that a limit is met at the edge of the dispatch.
  bool drifts = false;

  static Interval exactly(Quantity value) { return {value, value}; }
  static Interval of(const ValueRange& range, Precondition& owner);

  bool is_exact() const { return low == high; }
  bool is_tight() const { return low_is_tight && high_is_tight; }
  /// The same with ends inside the range of a kind, which may take all of that.
  Interval as(Scalar scalar) const;
};

/// The ends of an i32's or a u32's range.
constexpr int64_t lowest_index(Scalar scalar) { return static_cast<int64_t>(lowest_integer(scalar)); }
constexpr int64_t highest_index(Scalar scalar) { return static_cast<int64_t>(highest_integer(scalar)); }

Interval operator+(const Interval& a, const Interval& b);
Interval operator*(const Interval& a, const Interval& b);
/// What holds if either does.
Interval either(const Interval& a, const Interval& b);

/// The interval of `a op b` on integers of a kind, if there is a rule for it. A unary primitive ignores b.
std::optional<Interval> derive(ir::Op op, Scalar scalar, const Interval& a, const Interval& b);

}  // namespace lanework::passes
