// A load gets the range of the value last loaded from or stored to its variable, narrowed by the branches
// taken since. That gives a loop counter its upper bound. For the lower bound, signed variables are
// optimistically assumed to be non-negative, and the walk restarts if a store may violate that.
#include "passes/hlsl/ranges.h"

#include <utility>
#include <vector>

#include "passes/range_analysis.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr int kMostPresumingWalks = 4;

bool is_scalar_integer(const Type* type) { return type->is_scalar() && is_integer(type->scalar); }

/// Marks the scalar integer variables that do not escape: their only uses are loads and stores.
SideTable<Value, bool> find_counters(const Module& module) {
  SideTable<Value, bool> is_counter;
  for (const Function* function : module.functions) {
    walk(function->body, [&](const Inst& inst) {
      if (inst.op == Op::Declare) is_counter[inst.result()] = is_scalar_integer(inst.result()->type->element);
      if (inst.op == Op::Load || inst.op == Op::Store) return;
      for (const Value* operand : inst.operands) is_counter[operand] = false;
    });
  }
  return is_counter;
}

ValueRange of_components(const Constant& constant) {
  const Type* type = constant.type();
  if (type->is_scalar()) return ValueRange::exactly(type->scalar, constant.bits());
  ValueRange range = of_components(constant.part(0));
  for (uint32_t i = 1; i < type->count; ++i) range = either(range, of_components(constant.part(i)));
  return range;
}

}  // namespace

class Ranges::Walk {
 public:
  Walk(const Module& module, Ranges& result)
      : module_(module), result_(result), is_counter_(find_counters(module)) {}

  /// Walks the module once. Returns whether all its optimistic assumptions held.
  bool run(bool presumes) {
    ranges_.emplace(module_);
    presumes_ = presumes;
    is_sound_ = true;
    for (const Function* function : module_.functions) visit(function->body);
    return is_sound_;
  }

 private:
  void visit(const Block& block, const Value* condition = nullptr, bool outcome = false) {
    const size_t assumptions = ranges_->mark();
    const size_t changes = earlier_contents_.size();
    if (condition) ranges_->assume(condition, outcome);
    for (const Inst* inst : block.insts) {
      record(*inst);
      inst->is(kConstruct) ? construct(*inst) : learn(*inst);
    }
    ranges_->forget(assumptions);
    for (; earlier_contents_.size() > changes; earlier_contents_.pop_back())
      contents_[earlier_contents_.back().first] = earlier_contents_.back().second;
  }

  void record(const Inst& inst) {
    for (size_t i = 0; i < std::min<size_t>(inst.operands.size(), 2); ++i) {
      if (is_scalar_integer(inst.operands[i]->type))
        result_.ranges_[&inst][i] = ranges_->of(inst.operands[i]);
    }
  }

  void construct(const Inst& inst) {
    if (inst.op == Op::Loop) {
      forget_what_changes_in(inst);
      ranges_->enter_loop(inst);
    }
    for (const Block& block : inst.blocks)
      visit(block, inst.op == Op::If ? inst.operands[0] : nullptr, &block == inst.blocks.data());
    forget_what_changes_in(inst);
    if (const std::optional<bool> outcome = fallthrough_outcome(inst))
      ranges_->assume(inst.operands[0], *outcome);
  }

  void forget_what_changes_in(const Inst& construct) {
    for (const Block& block : construct.blocks) {
      walk(block, [&](const Inst& inst) {
        if (inst.op == Op::Store && contents_[inst.operands[0]]) hold(inst.operands[0], nullptr);
      });
    }
  }

  void hold(const Value* variable, const Value* value) {
    earlier_contents_.emplace_back(variable, std::exchange(contents_[variable], value));
  }

  bool is_assumed_non_negative(const Value* variable) const {
    return presumes_ && !may_be_negative_[variable];
  }

  void learn(const Inst& inst) {
    if (inst.op == Op::Store && is_counter_[inst.operands[0]])
      return store(inst.operands[0], inst.operands[1]);
    if (inst.results.empty() || !is_scalar_integer(inst.result()->type)) return;
    if (inst.op == Op::Load && is_counter_[inst.operands[0]]) return load(inst.operands[0], inst.result());
    if (inst.op == Op::Extract) {
      const Inst* input = inst.operands[0]->made_by(Op::Input);
      const Value* axis = inst.operands[1];
      if (input && input->input == Input::LocalInvocationId && axis->is_constant() && axis->bits() < 3)
        ranges_->set(inst.result(),
                     ValueRange::between(Scalar::U32, 0, module_.workgroup_size[axis->bits()] - 1));
    }
    if (inst.op == Op::Input || (inst.is(kPrimitive) && inst.operands[0]->type->is_scalar()))
      ranges_->define(inst);
  }

  void store(const Value* variable, const Value* value) {
    hold(variable, value);
    if (!is_assumed_non_negative(variable) || ranges_->of(value).low >= 0) return;
    may_be_negative_[variable] = true;
    is_sound_ = false;
  }

  void load(const Value* variable, const Value* result) {
    const Scalar scalar = result->scalar();
    ValueRange range = ValueRange::unknown(scalar);
    if (is_assumed_non_negative(variable)) range = ValueRange::between(scalar, 0, range.high);
    ranges_->set(result, contents_[variable] ? both(scalar, ranges_->of(contents_[variable]), range) : range);
    hold(variable, result);
  }

  const Module& module_;
  Ranges& result_;
  const SideTable<Value, bool> is_counter_;
  SideTable<Value, bool> may_be_negative_;

  std::optional<RangeAnalysis> ranges_;
  SideTable<Value, const Value*> contents_;  ///< The current value of each counter, or null if it is unknown.
  std::vector<std::pair<const Value*, const Value*>> earlier_contents_;
  bool presumes_ = false;
  bool is_sound_ = true;
};

Ranges::Ranges(const Module& module) {
  Walk walk(module, *this);
  for (int walks = 0; !walk.run(/*presumes=*/walks < kMostPresumingWalks);) ++walks;
}

ValueRange Ranges::of(const Inst& inst, size_t operand) const {
  const Value* value = inst.operands[operand];
  if (value->is_constant()) return of_components(value->constant);
  return ranges_[&inst][operand].value_or(ValueRange::unknown(value->scalar()));
}

}  // namespace lanework::passes
