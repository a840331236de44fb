#include "check/phases.h"

#include "passes/rewrite.h"

namespace lanework::check {

using ir::Inst;
using ir::Op;

const ir::Variable* shared_variable_of(const Inst& inst) {
  const ir::Variable* variable = is_access(inst) ? passes::path_of(inst.operands[0]).root->variable : nullptr;
  return variable && (variable->is_buffer() || variable->space == ir::Space::Workgroup) ? variable : nullptr;
}

Use coarse_use_of(const Inst& access) {
  return is_atomic(use_of(access)) ? Use::AtomicWrite : use_of(access);
}

Phases::Phases(const ir::Module& module) {
  visit(module.entry().body, begin());
  for (Phase phase = 0; phase < parents_.size(); ++phase) parents_[phase] = representative(phase);
  ir::walk(module.entry().body, [&](const Inst& inst) {
    if (shared_variable_of(inst)) uses_[key_of(inst)] |= 1U << static_cast<uint32_t>(coarse_use_of(inst));
  });
}

bool Phases::may_overlap(const Inst& access, Use use) const {
  return (uses_.at(key_of(access)) >> static_cast<uint32_t>(use) & 1) != 0;
}

/// No barrier orders two workgroups, so a buffer has one phase.
std::pair<const ir::Variable*, Phases::Phase> Phases::key_of(const Inst& access) const {
  const ir::Variable* variable = shared_variable_of(access);
  return {variable, variable->is_buffer() ? 0 : parents_[phases_[&access]]};
}

Phases::Phase Phases::begin() { return parents_.emplace_back(parents_.size()); }

Phases::Phase Phases::representative(Phase phase) const {
  while (parents_[phase] != phase) phase = parents_[phase];
  return phase;
}

void Phases::unite(Phase a, Phase b) {
  const Phase first = std::min(representative(a), representative(b));
  parents_[representative(a)] = parents_[representative(b)] = first;
}

void Phases::visit(const ir::Block& block, Phase phase) {
  for (const Inst* inst : block.insts) {
    phases_[inst] = phase;
    if (inst->op == Op::WorkgroupBarrier) phase = begin();
    if (inst->op == Op::Exit) unite(phase, ends_[inst->target]);
    if (inst->op == Op::Repeat) unite(phase, phases_[inst->target]);
    if (!inst->is(ir::kConstruct)) continue;
    const Phase end = ends_[inst] = begin();
    for (const ir::Block& inner : inst->blocks) visit(inner, phase);
    phase = end;
  }
}

}  // namespace lanework::check
