// The analysis of loops and induction variables. It finds their structure, from which each client works out
// what it needs in its own terms: ranges, formulas for the precondition, or instructions.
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

/// What the outcome of a condition says, if that compares the order of two integers.
std::optional<Order> order_of(const ir::Value* condition, bool holds);

/// For an If with one branch that jumps away and one that is empty, the outcome with which control goes on.
std::optional<bool> outcome_to_go_on(const ir::Inst& inst);

/// An integer parameter of a loop whose next value is `parameter op step`. The step may vary from trip to
/// trip.
struct InductionVariable {
  size_t index;  ///< Among the parameters.
  ir::Value* parameter;
  ir::Value* first;
  ir::Op op;
  ir::Value* step;

  bool is_additive() const { return op == ir::Op::Add || op == ir::Op::Sub; }
};

std::optional<InductionVariable> as_induction_variable(const ir::Value* value);
std::vector<InductionVariable> induction_variables(const ir::Inst& loop);

/// An If that every trip reaches, and that ends the loop unless its outcome is `goes_on`.
struct ExitTest {
  const ir::Inst* branch;
  bool goes_on;
  std::optional<Order> order;  ///< What holds in the trips that go on.
};

std::vector<ExitTest> exit_tests(const ir::Inst& loop);

/// An additive induction variable that an exit test compares with a limit.
struct Counter {
  InductionVariable variable;
  const ir::Inst* test;
  ir::Value* limit;
  bool is_below_limit;
  int64_t gap;  ///< 1 if it must stop short of the limit, and else 0.
};

/// In the order of their tests.
std::vector<Counter> counters_of(const ir::Inst& loop);

/// What a loop holds, at any depth.
struct LoopSummary {
  uint32_t size = 0;   ///< In instructions.
  uint32_t exits = 0;  ///< Those that leave the loop.
  bool has_inner_loop = false;
  bool has_barrier = false;
  bool has_subgroup_operation = false;
};

LoopSummary summarize(const ir::Inst& loop);

/// Which loops each instruction of a lowered function stands in.
class LoopNest {
 public:
  explicit LoopNest(const ir::Module& module) { visit(module.entry().body, nullptr); }

  /// The innermost, or null.
  const ir::Inst* loop_of(const ir::Inst& inst) const { return places_[&inst].loop; }
  uint32_t depth_of(const ir::Inst& inst) const { return places_[&inst].depth; }
  uint32_t depth_of(const ir::Value* value) const {
    return value->def ? depth_of(*value->def) + (value->kind == ir::Value::Kind::Parameter ? 1 : 0) : 0;
  }
  /// The value must be visible somewhere in the loop.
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
