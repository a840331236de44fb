// Loop and induction variable analysis. It finds only their structure; each client derives what it needs from
// that: value ranges, formulas for the precondition, or instructions.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/module.h"

namespace lanework::passes {

/// `lesser + gap <= greater`
struct Order {
  ir::Value* lesser;
  ir::Value* greater;
  int64_t gap;
};

/// If the condition is an ordered comparison of integers, returns the inequality that its outcome implies.
std::optional<Order> order_of(const ir::Value* condition, bool holds);

/// If `inst` is an early exit (an If with one branch that jumps out and one that is empty), returns the value
/// of the condition for which control falls through.
std::optional<bool> fallthrough_outcome(const ir::Inst& inst);

/// A basic induction variable: an integer loop parameter whose next value is `parameter op step`. The step
/// need not be loop-invariant.
struct InductionVariable {
  size_t index;  ///< Its position among the loop's parameters.
  ir::Value* parameter;
  ir::Value* first;
  ir::Op op;
  ir::Value* step;

  bool is_additive() const { return op == ir::Op::Add || op == ir::Op::Sub; }
};

std::optional<InductionVariable> as_induction_variable(const ir::Value* value);
std::vector<InductionVariable> induction_variables(const ir::Inst& loop);

/// An If at the top level of a loop's body, which exits the loop unless its condition equals `goes_on`.
struct ExitTest {
  const ir::Inst* branch;
  bool goes_on;
  std::optional<Order> order;  ///< The inequality that holds in iterations that pass the test.
};

std::vector<ExitTest> exit_tests(const ir::Inst& loop);

/// An additive induction variable that an exit test compares with a limit.
struct Counter {
  InductionVariable variable;
  const ir::Inst* test;
  ir::Value* limit;
  bool is_below_limit;
  int64_t gap;  ///< 1 if the comparison is strict, otherwise 0.
};

/// Returns a loop's counters, in the order of their exit tests.
std::vector<Counter> counters_of(const ir::Inst& loop);

/// A summary of a loop's body, including nested constructs.
struct LoopSummary {
  uint32_t size = 0;   ///< In instructions.
  uint32_t exits = 0;  ///< The number of exits that leave the loop.
  bool has_inner_loop = false;
  bool has_barrier = false;
  bool has_subgroup_operation = false;
};

LoopSummary summarize(const ir::Inst& loop);

/// Maps each instruction of a lowered function to its enclosing loops.
class LoopNest {
 public:
  explicit LoopNest(const ir::Module& module) { visit(module.entry().body, nullptr); }

  /// The innermost enclosing loop, or null.
  const ir::Inst* loop_of(const ir::Inst& inst) const { return places_[&inst].loop; }
  uint32_t depth_of(const ir::Inst& inst) const { return places_[&inst].depth; }
  uint32_t depth_of(const ir::Value* value) const {
    return value->def ? depth_of(*value->def) + (value->kind == ir::Value::Kind::Parameter ? 1 : 0) : 0;
  }
  /// Whether the value is defined inside the loop. It must be in scope somewhere in the loop.
  bool is_inside(const ir::Value* value, const ir::Inst& loop) const {
    return depth_of(value) > depth_of(loop);
  }

 private:
  struct Place {
    const ir::Inst* loop = nullptr;
    uint32_t depth = 0;
  };

  void visit(const ir::Block& block, const ir::Inst* loop);

  ir::SideTable<ir::Inst, Place> places_;
};

}  // namespace lanework::passes
