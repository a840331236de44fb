#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "ir/module.h"
#include "passes/cpu/interval.h"
#include "passes/cpu/shapes.h"
#include "passes/range_analysis.h"

namespace lanework::passes {

/// The intervals of a lowered function's integers in the invocations that compute them, learnt in one walk in
/// order. They are true where the precondition holds, to which they add what they take for granted.
class Intervals {
 public:
  /// Given shapes, it learns nothing from branches where invocations part. Its intervals then hold in those
  /// that do not take the branch too.
  Intervals(const ir::Module& module, Precondition& precondition, const Shapes* shapes = nullptr)
      : ranges_(module), precondition_(precondition), shapes_(shapes) {}

  /// Visits each instruction that is no construct, once its results are learnt.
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
  /// Learns what an If's outcome implies, until `forget` is given an earlier `mark`.
  void assume(const ir::Inst& test, bool holds);
  std::pair<size_t, size_t> mark() const { return {ranges_.mark(), assumptions_.size()}; }
  void forget(std::pair<size_t, size_t> mark);

  std::optional<Interval> derived(const ir::Inst& inst, uint32_t depth);
  std::optional<Interval> of_primitive(const ir::Inst& inst, uint32_t depth);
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
  /// By the test that counts a loop's trips, what its parameters can be once that has let them through.
  ir::SideTable<ir::Inst, std::vector<std::pair<const ir::Value*, Interval>>> past_tests_;
  std::vector<Assumption> assumptions_;
};

}  // namespace lanework::passes
