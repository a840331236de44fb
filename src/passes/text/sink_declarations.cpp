#include "passes/rewrite.h"
#include "passes/text/passes.h"

namespace lanework::passes {
namespace {

using namespace ir;

struct Uses {
  const Block* home = nullptr;
  const Inst* first_store = nullptr;  ///< Set only if the first use is a store in the declaring block.
  bool has_any = false;
};

void survey(const Block& block, SideTable<Value, Uses>& uses) {
  for (const Inst* inst : block.insts) {
    if (inst->op == Op::Declare && inst->result()->name.empty()) uses[inst->result()].home = &block;
    for (const Value* operand : inst->operands) {
      Uses& known = uses[operand];
      if (!std::exchange(known.has_any, true) && inst->op == Op::Store && known.home == &block)
        known.first_store = inst;
    }
    for (const Block& inner : inst->blocks) survey(inner, uses);
  }
}

}  // namespace

void sink_declarations(Module& module) {
  SideTable<Value, Uses> uses;
  for (Function* function : module.functions) {
    survey(function->body, uses);
    rebuild_all(module, function->body, [&](Inst& inst, const Builder& builder) {
      if (inst.op == Op::Declare && uses[inst.result()].first_store) return;
      if (inst.op == Op::Store && uses[inst.operands[0]].first_store == &inst)
        keep(*inst.operands[0]->def, builder);
      keep(inst, builder);
    });
  }
}

}  // namespace lanework::passes
