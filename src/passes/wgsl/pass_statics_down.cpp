#include <unordered_map>

#include "passes/rewrite.h"
#include "passes/wgsl/passes.h"

namespace lanework::passes {

using namespace ir;

void pass_statics_down(Module& module, const SideTable<Variable, bool>& varies) {
  // The variables whose pointers were appended to each function's parameters.
  std::unordered_map<const Function*, std::vector<const Variable*>> added;
  for (Function* function : module.functions) {
    Block start;
    Builder prologue(module, start);
    std::unordered_map<const Variable*, Value*> pointers;
    const auto pointer_to = [&](const Variable* variable) {
      Value*& pointer = pointers[variable];
      if (pointer) return pointer;
      if (function == &module.entry()) {
        pointer = prologue.declare(variable->type);
        if (!variable->initializer.is_zero()) prologue.store(pointer, module.constant(variable->initializer));
      } else {
        pointer = module.add_parameter(function->body, module.types.pointer(Space::Function, variable->type));
        added[function].push_back(variable);
      }
      pointer->name = variable->name;
      return pointer;
    };
    walk(function->body, [&](Inst& inst) {
      for (Value*& operand : inst.operands) {
        const Variable* variable = operand->variable;
        if (variable && variable->space == Space::Private && !varies[variable])
          operand = pointer_to(variable);
      }
      if (inst.op == Op::Access && inst.operands[0]->type->space == Space::Function)
        inst.result()->type = module.types.pointer(Space::Function, inst.result()->type->element);
      if (!inst.callee) return;
      for (const Variable* variable : added[inst.callee]) inst.operands.push_back(pointer_to(variable));
    });
    function->body.insts.insert(function->body.insts.begin(), start.insts.begin(), start.insts.end());
  }
  std::erase_if(module.variables, [&](const Variable* variable) {
    return variable->space == Space::Private && !varies[variable];
  });
}

}  // namespace lanework::passes
