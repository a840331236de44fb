#pragma once

#include <optional>
#include <vector>

#include "ir/module.h"
#include "passes/loops.h"
#include "passes/value_range.h"

namespace lanework::passes {

/// Computes the range and known bits of each value of a lowered function, in one forward walk.
class RangeAnalysis {
 public:
  explicit RangeAnalysis(const ir::Module& module) : module_(module) {}

  ValueRange of(const ir::Value* value, uint32_t depth = 0) const;
  /// The range that a primitive would have with these operands.
  ValueRange of(ir::Op op, Scalar result, const ir::Values& operands) const;

  /// Computes the ranges of an instruction's results. It must not be a construct.
  void define(const ir::Inst& inst);
  /// Computes the ranges of a loop's induction variables from their initial values, steps and exit tests.
  void enter_loop(const ir::Inst& loop);
  ValueRange range_of(const InductionVariable& variable, std::span<const ExitTest> tests) const;
  /// Calls `define` or `enter_loop`, as appropriate. This is for walks that ignore branch conditions.
  void visit(const ir::Inst& inst);
  /// Analyses a whole block. A value that is defined under a branch keeps the range that the condition
  /// implies.
  void learn(const ir::Block& block);
  void set(const ir::Value* value, ValueRange range) { ranges_[value] = range; }

  /// Narrows ranges by assuming that the condition equals `holds`, until `forget` is called with an earlier
  /// `mark`.
  void assume(const ir::Value* condition, bool holds, uint32_t depth = 0);
  size_t mark() const { return assumptions_.size(); }
  void forget(size_t mark);

 private:
  struct Assumption {
    const ir::Value* value;
    std::optional<ValueRange> before;
  };

  void narrow(const ir::Value* value, ValueRange range);
  void assume_bits_clear(const ir::Value* value, Bits bits, uint32_t depth);
  void assume_order(const Order& order);
  void assume_unequal(const ir::Value* value, const ValueRange& other);
  ValueRange of_input(const ir::Inst& input) const;

  const ir::Module& module_;
  ir::SideTable<ir::Value, std::optional<ValueRange>> ranges_;
  std::vector<Assumption> assumptions_;
};

/// The known low bits of `first` that stay the same in every iteration, because they are zero in the step.
ValueRange bits_kept_by_steps(const InductionVariable& variable, const ValueRange& first,
                              const ValueRange& step);

/// Marks each innermost loop whose trip count is provably at most a few thousand.
ir::SideTable<ir::Inst, bool> find_short_loops(const ir::Module& module);

}  // namespace lanework::passes
