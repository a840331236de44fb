#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "ir/module.h"
#include "passes/cpu/interval.h"
#include "passes/cpu/shapes.h"
#include "passes/range_analysis.h"

namespace lanework::passes {

/// Symbolic range analysis: computes an Interval for each integer of a lowered function, in one forward walk.
/// An interval covers the invocations that compute the value. It is valid only under the precondition, to
/// which the analysis adds the assumptions that it makes.
class Intervals {
 public:
  /// If `shapes` is given, divergent branches do not narrow intervals. The intervals then also cover the
  /// lanes that such a branch masks off.
  Intervals(const ir::Module& module, Precondition& precondition, const Shapes* shapes = nullptr)
      : ranges_(module), precondition_(precondition), shapes_(shapes) {}

  /// Analyses the block, and calls `visit` on each instruction other than a construct once its results have
  /// intervals.
  void walk(const ir::Block& block, const std::function<void(const ir::Inst&)>& visit);
  Interval of(const ir::Value* value, uint32_t depth = 0);

 private:
  struct Assumption {
    const ir::Value* value;
    std::optional<Interval> before;
  };

  void define(const ir::Inst& inst);
  void enter_loop(const ir::Inst& loop);
  void arrive(const ir::Inst& exit);
  /// Narrows intervals by assuming that the If's condition equals `holds`, until `forget` is called with an
  /// earlier `mark`.
  void assume(const ir::Inst& test, bool holds);
  std::pair<size_t, size_t> mark() const { return {ranges_.mark(), assumptions_.size()}; }
  void forget(std::pair<size_t, size_t> mark);

  std::optional<Interval> derived(const ir::Inst& inst, uint32_t depth);
  std::optional<Interval> of_primitive(const ir::Inst& inst, uint32_t depth);
  bool counts_workgroups(const ir::Value* value, const Interval& interval) const;
  Interval of_remainder(const ir::Value* dividend, const Interval& a, const Interval& b) const;
  std::optional<Interval> of_input(const ir::Inst& input);
  std::optional<Quantity> count_trips(const Counter& counter);
  Interval stride_of(const InductionVariable& variable);
  void assume(const ir::Value* condition, bool holds, uint32_t depth);
  void assume_order(const ir::Value* lesser, const ir::Value* greater, int64_t gap);
  void narrow(const ir::Value* value, const Interval& interval);

  RangeAnalysis ranges_;
  Precondition& precondition_;
  const Shapes* shapes_;
  ir::SideTable<ir::Value, std::optional<Interval>> intervals_;
  /// Whether a value is computed from nothing but the workgroup ids and values whose intervals are exact.
  ir::SideTable<ir::Value, bool> follows_workgroup_;
  /// For each exit test that bounds a trip count, the intervals of the loop's induction variables after it
  /// passes.
  ir::SideTable<ir::Inst, std::vector<std::pair<const ir::Value*, Interval>>> past_tests_;
  std::vector<Assumption> assumptions_;
};

}  // namespace lanework::passes
