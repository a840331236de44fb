// Kernel versioning with range-check elimination: folds the bounds checks, edge tests and clamps that can be
// decided before a run of workgroups starts, and adds what that assumes to the precondition.
#include <algorithm>

#include "passes/cpu/intervals.h"
#include "passes/cpu/passes.h"
#include "passes/cpu/shapes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint32_t kDeepestCondition = 8;

/// The predicted value of a condition. Unsure means that its uses disagree. InBounds is True for a bounds
/// check, and overrides the others.
enum class Prediction : uint8_t { None, Unsure, False, True, InBounds };

/// Static branch prediction from how each condition is used. An early exit, the much shorter side of a branch
/// and the constant side of a select are assumed to handle the edge of the problem.
class Predictions {
 public:
  explicit Predictions(const Block& body) {
    walk(body, [&](const Inst& inst) {
      if (inst.op == Op::If) visit_if(inst);
      if (inst.op == Op::Select && inst.operands[0]->is_constant() != inst.operands[1]->is_constant())
        note(inst.operands[2], inst.operands[0]->is_constant() ? Prediction::True : Prediction::False);
      if (is_access(inst)) note(inst.operands[1], Prediction::InBounds);
    });
  }

  Prediction operator[](const Value* condition) const { return predictions_[condition]; }

 private:
  void visit_if(const Inst& inst) {
    if (const std::optional<bool> outcome = fallthrough_outcome(inst))
      return note(inst.operands[0], *outcome ? Prediction::True : Prediction::False);
    const uint32_t then_size = size_of(inst.blocks[0]);
    const uint32_t else_size = size_of(inst.blocks[1]);
    if (then_size >= 2 * else_size) note(inst.operands[0], Prediction::True);
    if (else_size >= 2 * then_size) note(inst.operands[0], Prediction::False);
  }

  void note(const Value* condition, Prediction prediction, uint32_t depth = 0) {
    if (condition->is_constant() || depth == kDeepestCondition) return;
    Prediction& known = predictions_[condition];
    if (known != Prediction::InBounds)
      known = known == Prediction::None || known == prediction || prediction == Prediction::InBounds
                  ? prediction
                  : Prediction::Unsure;
    const bool holds = prediction != Prediction::False;
    if (const Inst* negation = condition->made_by(Op::Not))
      note(negation->operands[0], holds ? Prediction::False : Prediction::True, depth + 1);
    if (const Inst* junction = condition->made_by(holds ? Op::And : Op::Or)) {
      for (const Value* operand : junction->operands) note(operand, prediction, depth + 1);
    }
  }

  SideTable<Value, Prediction> predictions_;
};

/// Whether comparing these looks like an edge test: one moves with the workgroup id, and the other is the
/// same for all workgroups.
bool is_edge(const Interval& a, const Interval& b) {
  const auto is_limit = [](const Interval& x) { return x.is_exact() && !x.drifts; };
  return (a.drifts && is_limit(b)) || (b.drifts && is_limit(a));
}

/// If the kernel has a long top-level loop, marks the tests whose cost is negligible beside it: those after
/// the last such loop, and the uniform ones before it. Keeping them lets the workgroups at the edge use the
/// fast version too.
SideTable<Inst, bool> find_cheap_tests(const Module& module) {
  const SideTable<Inst, bool> is_short = find_short_loops(module);
  const std::vector<Inst*>& insts = module.entry().body.insts;
  const auto is_long_loop = [&](const Inst* inst) { return inst->op == Op::Loop && !is_short[inst]; };
  const auto after = std::find_if(insts.rbegin(), insts.rend(), is_long_loop).base();
  SideTable<Inst, bool> is_cheap;
  if (after == insts.begin()) return is_cheap;
  const Shapes shapes = Shapes::of_workgroup(module);
  for (auto inst = insts.begin(); inst != insts.end(); ++inst) {
    is_cheap[*inst] = inst >= after || ((*inst)->is(kPrimitive) && shapes.is_uniform((*inst)->result()));
    for (size_t i = 0; i < (*inst)->blocks.size() && inst >= after; ++i)
      walk((*inst)->blocks[i], [&](const Inst& inner) { is_cheap[&inner] = true; });
  }
  return is_cheap;
}

class Speculator {
 public:
  Speculator(Module& module, Precondition& precondition, Tests tests)
      : module_(module),
        tests_(tests),
        precondition_(precondition),
        intervals_(module, precondition),
        predictions_(module.entry().body),
        is_cheap_(find_cheap_tests(module)) {}

  bool run() {
    intervals_.walk(module_.entry().body, [&](const Inst& inst) {
      if (!inst.is(kPrimitive) || !is_int32(inst.operands[0]->scalar()) || precondition_.is_full()) return;
      outcomes_[&inst] = outcome_of(inst);
      has_gained_ |= outcomes_[&inst] != nullptr;
    });
    if (!has_gained_) return false;
    Substitution values;
    rebuild_all(module_, module_.entry().body, [&](Inst& inst, Builder& builder) {
      values.apply(inst.operands);
      if (Value* outcome = outcomes_[&inst]) return values.set(inst.result(), values(outcome));
      keep(inst, builder);
      // The mask is a no-op, but exposes the id's range to later passes.
      if (inst.op == Op::Input && inst.input == Input::WorkgroupId)
        values.set(inst.result(),
                   builder.binary(Op::And, inst.result(), builder.u32(kMostFastWorkgroups - 1)));
    });
    return true;
  }

 private:
  /// Returns the value that a primitive folds to, and adds what that assumes to the precondition. Returns
  /// null to leave it alone.
  Value* outcome_of(const Inst& inst) {
    const bool is_bounds_check = inst.op == Op::Lt && is_length(inst.operands[1]);
    if (!is_bounds_check && (is_cheap_[&inst] || tests_ == Tests::BoundsChecks)) return nullptr;
    switch (inst.op) {
      case Op::Lt:
      case Op::Le: return outcome_of_order(inst.result());
      case Op::Eq:
      case Op::Ne: return outcome_of_equality(inst);
      case Op::Min:
      case Op::Max: return outcome_of_clamp(inst);
      default: return nullptr;
    }
  }

  Interval number(const Value* value) { return intervals_.of(value).as(value->scalar()); }

  /// Adds `lesser + gap <= greater` to the precondition. Returns false instead if that is sure to fail, or
  /// likely to because a bound depends on loaded data.
  bool require(const Interval& lesser, const Interval& greater, int64_t gap) {
    if (!lesser.high_is_tight || !greater.low_is_tight || lesser.high.least() + gap > greater.low.most())
      return false;
    precondition_.require(lesser.high + gap, greater.low);
    return true;
  }

  Value* outcome_of_order(const Value* condition) {
    const Prediction prediction = predictions_[condition];
    if (prediction == Prediction::None || prediction == Prediction::Unsure) return nullptr;
    const bool holds = prediction != Prediction::False;
    const Order order = *order_of(condition, holds);
    const Interval lesser = number(order.lesser);
    const Interval greater = number(order.greater);
    const bool is_likely =
        (prediction == Prediction::InBounds && is_length(order.greater)) || is_edge(lesser, greater);
    return is_likely && require(lesser, greater, order.gap) ? module_.constant(Scalar::Bool, holds) : nullptr;
  }

  static bool is_length(const Value* value) {
    return value->is_constant() || value->made_by(Op::ArrayLength);
  }

  Value* outcome_of_equality(const Inst& inst) {
    const Interval a = number(inst.operands[0]);
    const Interval b = number(inst.operands[1]);
    if (!is_edge(a, b) || !a.is_tight() || !b.is_tight()) return nullptr;
    precondition_.require(a.low.like(1), max(a.low - b.high, b.low - a.high));
    return module_.constant(Scalar::Bool, inst.op == Op::Ne);
  }

  Value* outcome_of_clamp(const Inst& inst) {
    const Interval a = number(inst.operands[0]);
    const Interval b = number(inst.operands[1]);
    if (!is_edge(a, b)) return nullptr;
    const bool is_first_lesser = a.drifts == (inst.op == Op::Min);
    if (!(is_first_lesser ? require(a, b, 0) : require(b, a, 0))) return nullptr;
    return inst.operands[a.drifts ? 0 : 1];
  }

  Module& module_;
  Tests tests_;
  Precondition& precondition_;
  Intervals intervals_;
  Predictions predictions_;
  SideTable<Inst, bool> is_cheap_;
  SideTable<Inst, Value*> outcomes_;
  bool has_gained_ = false;
};

}  // namespace

bool speculate(Module& module, Precondition& precondition, Tests tests) {
  return Speculator(module, precondition, tests).run();
}

}  // namespace lanework::passes
