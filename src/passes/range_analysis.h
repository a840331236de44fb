#pragma once

#include <optional>
#include <vector>

#include "ir/module.h"
#include "passes/loops.h"
#include "passes/value_range.h"

namespace lanework::passes {

/// The ranges of a lowered function's values, learnt in one walk in order.
class RangeAnalysis {
 public:
  explicit RangeAnalysis(const ir::Module& module) : module_(module) {}

  ValueRange of(const ir::Value* value) const;
  /// What a primitive would give.
  ValueRange of(ir::Op op, Scalar result, const ir::Values& operands) const;

  /// Learns the results of an instruction that is no construct.
  void define(const ir::Inst& inst);
  /// Learns a loop's parameters from how they start and step.
  void enter_loop(const ir::Inst& loop);
  /// Whichever of those two applies, for a walk that learns nothing from branches.
  void visit(const ir::Inst& inst);
  /// Learns all of a block. What is defined under a branch keeps what the branch implies.
  void learn(const ir::Block& block);
  void set(const ir::Value* value, ValueRange range) { ranges_[value] = range; }

  /// Learns what a condition's outcome implies, until `forget` is given an earlier `mark`.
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
  ValueRange range_of(const InductionVariable& variable, std::span<const ExitTest> tests) const;

  const ir::Module& module_;
  ir::SideTable<ir::Value, std::optional<ValueRange>> ranges_;
  std::vector<Assumption> assumptions_;
};

/// The low bits of `first` that no number of steps can change.
ValueRange bits_kept_by_steps(const InductionVariable& variable, const ValueRange& first,
                              const ValueRange& step);

/// Whether each loop holds no other and is sure to end within a few thousand trips.
ir::SideTable<ir::Inst, bool> find_short_loops(const ir::Module& module);

}  // namespace lanework::passes
