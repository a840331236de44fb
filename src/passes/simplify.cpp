// Constant folding, algebraic simplification, value numbering (CSE) and branch folding, guided by range
// analysis.
#include <algorithm>
#include <map>

#include "passes/algebra.h"
#include "passes/passes.h"
#include "passes/range_analysis.h"
#include "passes/rewrite.h"
#include "passes/value_table.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// Whether the module has an AssumeRange or an `is_safe_when_masked` read. Those make claims about values in
/// lanes that a branch has masked off, and simplifying with the branch's condition could break the claims.
bool has_inactive_lane_assumptions(const Module& module) {
  bool found = false;
  walk(module.entry().body,
       [&](const Inst& inst) { found |= inst.op == Op::AssumeRange || inst.is_safe_when_masked; });
  return found;
}

/// Makes one forward walk, tracking the values in scope and the ranges that dominating branches imply.
class Simplifier {
 public:
  explicit Simplifier(Module& module)
      : module_(module), ranges_(module), learns_from_branches_(!has_inactive_lane_assumptions(module)) {}

  bool run() {
    simplify(module_.entry().body);
    return changed_;
  }

 private:
  /// Recursively simplifies the instructions that the algebraic rules emit.
  class SimplifyingEmitter : public Emitter {
   public:
    SimplifyingEmitter(Simplifier& simplifier, Builder& builder)
        : Emitter(builder), simplifier_(simplifier) {}

    Term apply(Op op, Scalar result, std::span<const Term> operands) override {
      Inst* inst = value(Emitter::apply(op, result, operands))->def;
      builder_.block().insts.pop_back();
      simplifier_.visit_primitive(*inst, builder_);
      return term(simplifier_.values_(inst->result()));
    }

   private:
    Simplifier& simplifier_;
  };

  /// What is known of a construct's results from the exits visited so far.
  struct Arrivals {
    uint32_t count = 0;
    Values same;  ///< For each result, a value equivalent to every exit's operand, or null.
    std::vector<ValueRange> ranges;
    std::vector<size_t> twins;  ///< For each result, the first one that has the same operand at every exit.
  };

  void replace(const Value* from, Value* to) {
    if (to->name.empty() && !to->is_constant()) to->name = from->name;
    values_.set(from, to);
    changed_ = true;
  }

  void simplify(Block& block) {
    rebuild(module_, block, [&](Inst& inst, Builder& builder) {
      if (builder.terminated()) return;
      for (Value*& operand : inst.operands) operand = current(operand);
      visit(inst, builder);
    });
  }

  Value* current(Value* operand) {
    operand = values_(operand);
    if (operand->is_constant() || is_float(operand->scalar())) return operand;
    // Only bools are replaced by constants here. An integer that is constant only under this branch is kept,
    // since its lane pattern is worth more to the vectoriser.
    const ValueRange range = ranges_.of(operand);
    if (operand->scalar() != Scalar::Bool || !range.is_constant()) return operand;
    changed_ = true;
    return module_.constant(Scalar::Bool, range.bits());
  }

  void visit(Inst& inst, Builder& builder) {
    if (inst.is(kPrimitive)) return visit_primitive(inst, builder);
    if (inst.is(kConstruct)) return visit_construct(inst, builder);
    if (inst.place.variable && !inst.operands.empty() && !visit_access(inst)) return;
    if (inst.op == Op::Exit) arrive(inst);
    if (inst.is(kEffect)) table_.note_effects(inst);
    if (inst.is(kPure) || inst.is(kReads)) return share(inst, builder);
    keep(inst, builder);
  }

  void visit_primitive(Inst& inst, Builder& builder) {
    if (inst.is(kCommutative) && comes_later(inst.operands[0], inst.operands[1]))
      std::swap(inst.operands[0], inst.operands[1]);
    SimplifyingEmitter emitter(*this, builder);
    if (Value* simpler = simpler_form(inst, ranges_, emitter)) return replace(inst.result(), simpler);
    share(inst, builder);
  }

  /// The canonical order of a commutative primitive's operands: loop parameters first and constants last.
  static bool comes_later(const Value* a, const Value* b) {
    const auto rank = [](const Value* value) {
      return value->is_constant() ? 2 : value->kind == Value::Kind::Parameter ? 0 : 1;
    };
    return rank(a) != rank(b) ? rank(a) > rank(b) : a->id < b->id;
  }

  void share(Inst& inst, Builder& builder) {
    if (const Inst* earlier = table_.find_or_add(inst)) {
      for (size_t i = 0; i < inst.results.size(); ++i) replace(inst.results[i], earlier->results[i]);
      return;
    }
    ranges_.define(inst);
    if (const ValueRange range = ranges_.of(inst.result()); range.is_constant()) {
      replace(inst.result(), module_.constant(inst.result()->scalar(), range.bits()));
      return table_.forget(table_.mark() - 1);
    }
    keep(inst, builder);
  }

  /// Folds a constant index or a failed bounds check. Returns false if the access was removed.
  bool visit_access(Inst& inst) {
    if (is_constant(inst.operands[1], 0)) {
      for (const Value* result : inst.results) replace(result, module_.constant(result->scalar(), 0));
      changed_ = true;
      return false;
    }
    if (const ValueRange index = ranges_.of(inst.operands[0]);
        index.is_constant() && !is_constant(inst.operands[0], 0)) {
      inst.place.displacement += static_cast<int64_t>(index.low) * inst.place.scale;
      inst.operands[0] = module_.constant(Scalar::U32, 0);
      changed_ = true;
    }
    return true;
  }

  static bool are_alike(const Value* a, const Value* b) {
    return a == b || (a->kind == Value::Kind::Result && a->def->is(kPrimitive) && b->made_by(a->def->op) &&
                      a->type == b->type && a->def->operands == b->def->operands);
  }

  void arrive(const Inst& exit) {
    Arrivals& arrivals = arrivals_[exit.target];
    if (arrivals.count++ == 0) {
      arrivals.same = exit.operands;
      for (const Value* operand : exit.operands) arrivals.ranges.push_back(ranges_.of(operand));
      arrivals.twins.resize(exit.operands.size());
    }
    std::map<std::pair<size_t, const Value*>, size_t> firsts;
    for (size_t i = 0; i < exit.operands.size(); ++i) {
      arrivals.twins[i] = firsts.try_emplace({arrivals.twins[i], exit.operands[i]}, i).first->second;
      if (arrivals.same[i] && !are_alike(arrivals.same[i], exit.operands[i])) arrivals.same[i] = nullptr;
      arrivals.ranges[i] = either(arrivals.ranges[i], ranges_.of(exit.operands[i]));
    }
  }

  void visit_construct(Inst& inst, Builder& builder) {
    if (inst.op == Op::If) choose_branch(inst);
    if (inst.op == Op::Loop) enter_loop(inst);
    for (size_t i = 0; i < inst.blocks.size(); ++i) {
      const size_t table_mark = table_.mark();
      const size_t ranges_mark = ranges_.mark();
      const uint32_t arrived = arrivals_[&inst].count;
      if (inst.op == Op::If) assume(inst.operands[0], i == 0);
      simplify(inst.blocks[i]);
      // If the scope is inlined into its parent, its values and assumptions stay valid after it.
      if (inst.op == Op::Scope && dissolve(inst, builder)) return;
      reaches_end_[&inst][i] = arrivals_[&inst].count > arrived;
      table_.forget(table_mark);
      ranges_.forget(ranges_mark);
      hide(inst.blocks[i]);
    }
    keep(inst, builder);
    learn_results(inst, builder);
    if (const auto [then_does, else_does] = reaches_end_[&inst];
        inst.op == Op::If && then_does != else_does) {
      assume(inst.operands[0], then_does);
    }
  }

  void assume(const Value* condition, bool holds) {
    if (learns_from_branches_) ranges_.assume(condition, holds);
  }

  void choose_branch(Inst& inst) {
    if (const Inst* negation = inst.operands[0]->made_by(Op::Not)) {
      inst.operands[0] = negation->operands[0];
      std::swap(inst.blocks[0], inst.blocks[1]);
    }
    if (!inst.operands[0]->is_constant()) return;
    inst.blocks.erase(inst.blocks.begin() + (inst.operands[0]->bits() != 0 ? 1 : 0));
    become_scope(inst);
  }

  void enter_loop(Inst& loop) {
    Block& body = loop.blocks[0];
    const Inst* end = body.terminator();
    for (size_t i = 0; i < loop.operands.size(); ++i) {
      Value* next = end->op == Op::Repeat ? values_(end->operands[i]) : nullptr;
      if (!next || next == body.parameters[i] || next == loop.operands[i])
        replace(body.parameters[i], loop.operands[i]);
    }
    if (end->op != Op::Repeat) {
      body.parameters.clear();
      return become_scope(loop);
    }
    if (learns_from_branches_) ranges_.enter_loop(loop);
    table_.note_effects(loop);
  }

  void become_scope(Inst& inst) {
    inst.op = Op::Scope;
    inst.operands.clear();
    changed_ = true;
  }

  /// Inlines a scope into its parent block, if nothing exits to it except its own terminator.
  bool dissolve(const Inst& scope, Builder& builder) {
    const Block& body = scope.blocks[0];
    const bool ends_here = body.terminator()->target == &scope;
    if (arrivals_[&scope].count != (ends_here ? 1 : 0)) return false;
    builder.block().insts.insert(builder.block().insts.end(), body.insts.begin(),
                                 body.insts.end() - (ends_here ? 1 : 0));
    for (size_t i = 0; ends_here && i < scope.results.size(); ++i)
      replace(scope.results[i], body.terminator()->operands[i]);
    changed_ = true;
    return true;
  }

  void hide(const Block& block) {
    for (const Value* parameter : block.parameters) out_of_scope_[parameter] = true;
    for (const Inst* inst : block.insts) {
      for (const Value* result : inst->results) out_of_scope_[result] = true;
    }
  }

  void learn_results(const Inst& construct, Builder& builder) {
    const Arrivals& arrivals = arrivals_[&construct];
    const auto is_out_of_scope = [&](const Value* value) { return out_of_scope_[value]; };
    for (size_t i = 0; i < arrivals.same.size(); ++i) {
      const Value* result = construct.results[i];
      Value* same = arrivals.same[i];
      ranges_.set(result, arrivals.ranges[i]);
      if (same && !is_out_of_scope(same)) {
        replace(result, same);
      } else if (arrivals.ranges[i].is_constant()) {
        replace(result, module_.constant(result->scalar(), arrivals.ranges[i].bits()));
      } else if (arrivals.twins[i] != i) {
        replace(result, values_(construct.results[arrivals.twins[i]]));
      } else if (same && same->def->is(kPrimitive) &&
                 std::ranges::none_of(same->def->operands, is_out_of_scope)) {
        // Every exit computes the same expression, so compute it once here. Generated code often repeats a
        // loop's increment before each `continue`.
        replace(result, builder.emit(same->def->op, same->type, same->def->operands));
      }
    }
  }

  Module& module_;
  RangeAnalysis ranges_;
  bool learns_from_branches_;
  ValueTable table_;
  Substitution values_;
  SideTable<Inst, Arrivals> arrivals_;
  SideTable<Inst, std::array<bool, 2>> reaches_end_;
  SideTable<Value, bool> out_of_scope_;
  bool changed_ = false;
};

}  // namespace

bool simplify(Module& module) { return Simplifier(module).run(); }

}  // namespace lanework::passes
