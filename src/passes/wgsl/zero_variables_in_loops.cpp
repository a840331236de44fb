// WGSL zeroes a variable each time its declaration runs, but Dawn's Vulkan back end does so only once per
// call.
#include "passes/rewrite.h"
#include "passes/wgsl/passes.h"

namespace lanework::passes {
namespace {

using namespace ir;

void visit(Module& module, Block& block, bool is_in_loop) {
  Value* declared = nullptr;  // The variable that the previous instruction declared, if any.
  rebuild(module, block, [&](Inst& inst, Builder& builder) {
    if (declared && (inst.op != Op::Store || inst.operands[0] != declared))
      builder.store(declared, builder.zero(declared->type->element));
    declared = is_in_loop && inst.op == Op::Declare ? inst.result() : nullptr;
    for (Block& inner : inst.blocks) visit(module, inner, is_in_loop || inst.op == Op::Loop);
    keep(inst, builder);
  });
}

}  // namespace

void zero_variables_in_loops(Module& module) {
  for (Function* function : module.functions) visit(module, function->body, false);
}

}  // namespace lanework::passes
