// Shape analysis: a divergence analysis that also tracks compile-time offsets between lanes.
#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "ir/module.h"
#include "passes/cpu/pattern.h"
#include "passes/strides.h"

namespace lanework::passes {

/// A value is *uniform*, *patterned* or *varying* across the invocations that compute it together.
struct Shape {
  const Pattern* pattern = nullptr;  ///< Null if it is varying.
  /// Whether the pattern depends on a Guess, made here or for an operand. If so, a scalar *guard* says at run
  /// time whether it holds.
  bool guarded = false;

  bool operator==(const Shape&) const = default;
  bool is_varying() const { return pattern == nullptr; }
};

/// Computes the shape of every value of a lowered module, and which constructs are divergent.
class Shapes {
 public:
  /// Analyses a gang of consecutive invocations. Local invocation ids must already be derived from the index.
  static Shapes of_gang(const ir::Module& module, uint32_t lanes) { return {module, lanes, false}; }
  /// Analyses the whole workgroup. Every value is then either uniform or varying.
  static Shapes of_workgroup(const ir::Module& module) { return {module, 1, true}; }

  Shapes(const Shapes&) = delete;  // Each Shape points into `patterns_`.

  Shape of(const ir::Value* value) const {
    return value->is_constant() ? Shape{uniform_} : values_[value].shape;
  }
  bool is_uniform(const ir::Value* value) const { return of(value) == Shape{uniform_}; }
  /// The range of a patterned value in one lane, whether or not that lane is active.
  ValueRange range(const ir::Value* value, uint32_t lane) const;
  Guess guess(const ir::Inst& inst) const { return insts_[&inst].guess; }

  /// Whether a construct is divergent: some invocations may wait at its end, or for its other branch, while
  /// others run inside it.
  bool diverges(const ir::Inst& construct) const { return insts_[&construct].diverges; }
  /// Whether a construct has a divergent exit to an enclosing construct: one that only some invocations take.
  bool leaks(const ir::Inst& construct) const { return insts_[&construct].leaks; }

 private:
  struct ValueState {
    Shape shape;
    bool is_known = false;
    LeaderRanges ranges;
  };
  struct InstState {
    Guess guess = Guess::None;
    bool diverges = false;
    bool leaks = false;
    bool parameters_changed = false;
  };

  Shapes(const ir::Module& module, uint32_t lanes, bool spans_workgroup);

  void visit(const ir::Block& block);
  void visit_construct(const ir::Inst& inst);
  void visit_exit(const ir::Inst& exit);
  void visit_primitive(const ir::Inst& inst);
  void visit_input(const ir::Inst& input);
  bool has_uniform_results(const ir::Inst& inst) const;
  void learn_induction_variables(const ir::Inst& loop);

  Shape intern(Pattern pattern, bool guarded, Scalar scalar);
  void define(const ir::Value* value, Shape shape, LeaderRanges ranges = {});
  void merge(const ir::Value* value, Shape incoming);
  void raise(bool& flag);

  const ir::Module& module_;
  uint32_t lanes_;
  bool spans_workgroup_;
  std::set<Pattern> patterns_;
  const Pattern* uniform_;
  ir::SideTable<ir::Value, ValueState> values_;
  ir::SideTable<ir::Inst, InstState> insts_;
  std::vector<const ir::Inst*> open_;
  bool must_repeat_ = false;
};

/// Whether the addresses that adjacent lanes access may be at least `bytes` apart.
bool are_lanes_apart(const Shapes& shapes, const ir::Inst& access, int64_t bytes);

/// Strides between workgroups, whose factors are uniform across the gang.
inline Strides strides_of(const Shapes& shapes, uint8_t axis = 0) {
  return Strides::of_workgroups([&shapes](const ir::Value* value) { return shapes.is_uniform(value); }, axis);
}

}  // namespace lanework::passes
