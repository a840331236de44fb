#include "passes/cpu/shared_code.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "passes/cpu/shapes.h"
#include "passes/flattener.h"

namespace lanework::passes {

using namespace ir;

class SharedCode::Finder {
 public:
  Finder(const Module& module, SharedCode& code) : code_(code), shapes_(Shapes::of_workgroup(module)) {
    const Block& body = module.entry().body;
    index(body, nullptr);
    const SideTable<Inst, bool> barriers = find_barriers(body);
    walk(body, [&](const Inst& inst) {
      if (barriers[&inst]) share(&inst);
    });
    while (!pending_.empty()) {
      const Inst* inst = pending_.back();
      pending_.pop_back();
      share_needs(*inst);
    }
    share_invariants(body);
  }

 private:
  void index(const Block& block, const Inst* parent) {
    for (const Inst* inst : block.insts) {
      parents_[inst] = parent;
      if (inst->target) jumps_[inst->target].push_back(inst);
      for (const Block& inner : inst->blocks) index(inner, inst);
    }
  }

  void share(const Inst* inst) {
    if (inst && !std::exchange(code_.insts_[inst], true)) pending_.push_back(inst);
  }

  void share_needs(const Inst& inst) {
    ensure(!shapes_.diverges(inst), "a barrier in divergent control flow");
    share(parents_[&inst]);
    for (const Inst* jump : jumps_[&inst]) share(jump);
    for (const Value* result : inst.results) code_.values_[result] = shapes_.is_uniform(result);
    if (inst.op == Op::Loop) {
      for (const Value* parameter : inst.blocks[0].parameters)
        code_.values_[parameter] = shapes_.is_uniform(parameter);
    }
    for (size_t i = 0; i < inst.operands.size(); ++i) {
      if (shapes_.is_uniform(receiver(inst, i))) share(inst.operands[i]->def);
    }
  }

  /// The result or loop parameter that operand `i` is passed to, or the operand itself if there is none.
  static const Value* receiver(const Inst& inst, size_t i) {
    if (inst.op == Op::Exit) return inst.target->results[i];
    if (inst.op == Op::Repeat) return inst.target->blocks[0].parameters[i];
    return inst.op == Op::Loop ? inst.blocks[0].parameters[i] : inst.operands[i];
  }

  /// Also marks as shared the uniform values that depend only on shared ones, since that splits no region.
  void share_invariants(const Block& block) {
    for (const Inst* inst : block.insts) {
      if (inst->is(kConstruct) && code_.is_shared(*inst)) {
        for (const Block& inner : inst->blocks) share_invariants(inner);
      }
      if (!is_steady(*inst) || !shapes_.is_uniform(inst->result()) ||
          !std::ranges::all_of(inst->operands,
                               [&](const Value* operand) { return code_.is_shared(operand); })) {
        continue;
      }
      code_.insts_[inst] = true;
      for (const Value* result : inst->results) code_.values_[result] = true;
    }
  }

  SharedCode& code_;
  Shapes shapes_;
  SideTable<Inst, const Inst*> parents_;
  SideTable<Inst, std::vector<const Inst*>> jumps_;
  std::vector<const Inst*> pending_;
};

SharedCode::SharedCode(const Module& module) {
  const Finder finder(module, *this);
  insts_[module.entry().body.terminator()] = true;
}

}  // namespace lanework::passes
