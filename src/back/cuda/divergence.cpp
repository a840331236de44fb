#include "back/cuda/divergence.h"

#include <algorithm>
#include <span>

namespace lanework::cuda {

using ir::Op;

Divergence::Divergence(const ir::Module& module) {
  constexpr int kMostRounds = 32;
  for (int round = 0; changed_ && round < kMostRounds; ++round) {
    changed_ = false;
    visit(module.entry().body);
  }
  gave_up_ = changed_;
}

void Divergence::visit(const ir::Block& block) {
  for (const ir::Inst* inst : block.insts) {
    if (inst->is(ir::kConstruct)) {
      visit_construct(*inst);
    } else if (inst->op == Op::Exit) {
      visit_exit(*inst);
    } else if (inst->op == Op::Repeat) {
      flow(inst->operands, inst->target->blocks[0].parameters);
    } else if (makes_varying(*inst)) {
      for (const ir::Value* result : inst->results) mark(varying_[result]);
    }
  }
}

void Divergence::visit_construct(const ir::Inst& construct) {
  if (construct.op == Op::If && varies(construct.operands[0])) mark(parting_[&construct]);
  if (construct.op == Op::Loop) flow(construct.operands, construct.blocks[0].parameters);
  open_.push_back(&construct);
  for (const ir::Block& block : construct.blocks) visit(block);
  open_.pop_back();
  if (!parts(&construct)) return;
  for (const ir::Value* result : construct.results) mark(varying_[result]);
}

/// Lanes that leave one construct apart also leave apart every other that the exit crosses.
void Divergence::visit_exit(const ir::Inst& exit) {
  flow(exit.operands, exit.target->results);
  const std::span crossed(std::find(open_.rbegin(), open_.rend(), exit.target).base() - 1, open_.end());
  if (std::ranges::none_of(crossed, [&](const ir::Inst* construct) { return parts(construct); })) return;
  for (const ir::Inst* construct : crossed) mark(parting_[construct]);
}

bool Divergence::makes_varying(const ir::Inst& inst) const {
  if (inst.op == Op::Input)
    return inst.input != ir::Input::WorkgroupId && inst.input != ir::Input::NumWorkgroups;
  if (inst.is(ir::kAtomic) || inst.is(ir::kSubgroup)) return true;
  if (inst.op == Op::Read) {
    const ir::Variable& variable = *inst.place.variable;
    const bool is_fixed = variable.is_buffer() ? !variable.writable : variable.space == ir::Space::Constant;
    if (!is_fixed) return true;
  }
  return std::ranges::any_of(inst.operands, [&](const ir::Value* operand) { return varies(operand); });
}

void Divergence::flow(const ir::Values& from, const ir::Values& to) {
  for (size_t i = 0; i < from.size(); ++i) {
    if (varies(from[i])) mark(varying_[to[i]]);
  }
}

void Divergence::mark(bool& flag) {
  changed_ |= !flag;
  flag = true;
}

}  // namespace lanework::cuda
