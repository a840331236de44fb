#pragma once

#include <optional>
#include <vector>

#include "ir/module.h"
#include "passes/fact.h"

namespace lanework::passes {

/// The facts of a lowered function's values, learnt in one walk in order.
class Facts {
 public:
  explicit Facts(const ir::Module& module) : module_(module) {}

  Fact of(const ir::Value* value) const;
  /// What a primitive would give.
  Fact of(ir::Op op, ir::Scalar result, const ir::Values& operands) const;

  /// Learns the results of an instruction that is no construct.
  void define(const ir::Inst& inst);
  /// Learns a loop's parameters from how they start and step.
  void enter_loop(const ir::Inst& loop);
  void set(const ir::Value* value, Fact fact) { facts_[value] = fact; }

  /// Learns what a condition's outcome implies, until `forget` is given an earlier `mark`.
  void assume(const ir::Value* condition, bool holds, uint32_t depth = 0);
  size_t mark() const { return assumptions_.size(); }
  void forget(size_t mark);

 private:
  struct Assumption {
    const ir::Value* value;
    std::optional<Fact> before;
  };

  void narrow(const ir::Value* value, Fact fact);
  void assume_bits_clear(const ir::Value* value, uint32_t bits, uint32_t depth);
  void assume_order(const ir::Value* lesser, const ir::Value* greater, int64_t gap);
  void assume_unequal(const ir::Value* value, const Fact& other);
  Fact of_input(const ir::Inst& input) const;
  Fact range_of_parameter(const ir::Inst& loop, size_t index) const;
  Fact range_when_repeating(const ir::Inst& loop, const ir::Value* parameter) const;

  const ir::Module& module_;
  ir::SideTable<ir::Value, std::optional<Fact>> facts_;
  std::vector<Assumption> assumptions_;
};

/// The instruction `parameter op amount` that gives a loop's parameter its next value, or null.
const ir::Inst* step_of(const ir::Inst& loop, size_t index);

/// The low bits of `first` that no number of such steps can change.
Fact bits_kept_by_steps(const ir::Inst& step, const Fact& first, const Fact& amount);

/// Whether each loop holds no other and is sure to end within a few thousand trips.
ir::SideTable<ir::Inst, bool> find_short_loops(const ir::Module& module);

/// For an If with one branch that goes elsewhere and one that is empty, the outcome with which control goes
/// on.
std::optional<bool> outcome_to_go_on(const ir::Inst& inst);

}  // namespace lanework::passes
