#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "ir/module.h"
#include "passes/cpu/pattern.h"

namespace lanework::passes {

/// A value is *uniform*, *patterned* or *varying* across the invocations that compute it together.
struct Shape {
  const Pattern* pattern = nullptr;  ///< Null if it is varying.
  /// The pattern holds only if a guess came true, here or in an operand. One scalar, the guard, tells at run
  /// time.
  bool guarded = false;

  bool operator==(const Shape&) const = default;
  bool is_varying() const { return pattern == nullptr; }
};

/// The shape of every value of a lowered module, and which constructs split the invocations that enter them.
class Shapes {
 public:
  /// Across a gang of consecutive invocations. Local invocation ids must have been derived from the index.
  static Shapes of_gang(const ir::Module& module, uint32_t lanes) { return {module, lanes, false}; }
  /// Across the workgroup, where a value is only ever uniform or varying.
  static Shapes of_workgroup(const ir::Module& module) { return {module, 1, true}; }

  Shapes(const Shapes&) = delete;  // Shapes point into it.

  Shape of(const ir::Value* value) const {
    return value->is_constant() ? Shape{uniform_} : values_[value].shape;
  }
  bool is_uniform(const ir::Value* value) const { return of(value) == Shape{uniform_}; }
  /// What a patterned value is in one lane, whether that is active or not.
  ValueRange range(const ir::Value* value, uint32_t lane) const;
  Guess guess(const ir::Inst& inst) const { return insts_[&inst].guess; }

  /// Whether some invocations may wait at a construct's end, or for its other branch, while others run inside
  /// it.
  bool diverges(const ir::Inst& construct) const { return insts_[&construct].diverges; }
  /// Whether some of a construct's invocations, and not others, may exit to one further out.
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

/// Whether the places that neighbouring lanes access are at least so many bytes apart, or may be.
bool are_lanes_apart(const Shapes& shapes, const ir::Inst& access, int64_t bytes);

}  // namespace lanework::passes
