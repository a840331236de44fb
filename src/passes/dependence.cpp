#include "passes/dependence.h"

#include <algorithm>
#include <span>
#include <utility>

namespace lanework::passes {

using namespace ir;

Dependence::Dependence(const Module& module, std::function<Causes(const Inst&)> own_causes)
    : own_causes_(std::move(own_causes)) {
  constexpr int kMostRounds = 32;
  for (int round = 0; changed_ && round < kMostRounds; ++round) {
    changed_ = false;
    visit(module.entry().body, 0);
  }
  if (changed_) unsettled_ = kAllCauses;
}

Dependence Dependence::on_lane(const Module& module) {
  return {module, [](const Inst& inst) -> Causes {
            if (inst.op == Op::Input)
              return inst.input != Input::WorkgroupId && inst.input != Input::NumWorkgroups;
            if (inst.op == Op::Read) return !inst.place.variable->is_invariant();
            return inst.is(kAtomic) || inst.is(kSubgroup) || inst.is(kTensor);
          }};
}

void Dependence::visit(const Block& block, Causes control) {
  for (const Inst* inst : block.insts) {
    if (inst->is(kConstruct)) {
      visit_construct(*inst, control);
    } else if (inst->op == Op::Exit) {
      visit_exit(*inst);
    } else if (inst->op == Op::Repeat) {
      flow(inst->operands, inst->target->blocks[0].parameters);
    } else {
      visit_operation(*inst, control);
    }
  }
}

void Dependence::visit_construct(const Inst& construct, Causes control) {
  if (construct.op == Op::If) add(insts_[&construct], of(construct.operands[0]));
  if (construct.op == Op::Loop) flow(construct.operands, construct.blocks[0].parameters);
  open_.push_back(&construct);
  for (const Block& block : construct.blocks) visit(block, control | of(&construct));
  open_.pop_back();
  for (const Value* result : construct.results) add(values_[result], of(&construct));
}

/// An exit makes the control flow of its target, and of every construct that it crosses, depend on the same
/// causes.
void Dependence::visit_exit(const Inst& exit) {
  flow(exit.operands, exit.target->results);
  const std::span crossed(std::find(open_.rbegin(), open_.rend(), exit.target).base() - 1, open_.end());
  Causes causes = 0;
  for (const Inst* construct : crossed) causes |= of(construct);
  for (const Inst* construct : crossed) add(insts_[construct], causes);
}

void Dependence::visit_operation(const Inst& inst, Causes control) {
  Causes causes = own_causes_(inst);
  for (const Value* operand : inst.operands) causes |= of(operand);
  if (const Variable* variable = inst.place.variable; variable && !variable->is_buffer()) {
    if (inst.is(kEffect)) add(variables_[variable], causes | control);
    causes |= of(variable);
  }
  insts_[&inst] = causes;
  for (const Value* result : inst.results) add(values_[result], causes);
}

void Dependence::flow(const Values& from, const Values& to) {
  for (size_t i = 0; i < from.size(); ++i) add(values_[to[i]], of(from[i]));
}

void Dependence::add(Causes& causes, Causes more) {
  changed_ |= (more & ~causes) != 0;
  causes |= more;
}

}  // namespace lanework::passes
