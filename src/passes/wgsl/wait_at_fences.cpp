#include "passes/wgsl/passes.h"

namespace lanework::passes {

using namespace ir;

void wait_at_fences(Module& module) {
  for (const Function* function : module.functions) {
    walk(function->body, [](Inst& inst) {
      if (inst.is(kFence)) inst.op = inst.op == Op::StorageFence ? Op::StorageBarrier : Op::WorkgroupBarrier;
    });
  }
}

}  // namespace lanework::passes
