#include "passes/rewrite.h"
#include "passes/wgsl/passes.h"

namespace lanework::passes {

using namespace ir;

void copy_result_structs(Module& module) {
  Substitution copies;
  for (Function* function : module.functions) {
    rebuild_all(module, function->body, [&](Inst& inst, Builder& builder) {
      if (inst.op != Op::Extract) copies.apply(inst.operands);
      keep(inst, builder);
      if (inst.op != Op::Modf && inst.op != Op::Frexp && inst.op != Op::AtomicCompareExchange) return;
      Value* result = inst.result();
      copies.set(result, builder.construct(result->type, {builder.extract(result, builder.u32(0)),
                                                          builder.extract(result, builder.u32(1))}));
    });
  }
}

}  // namespace lanework::passes
