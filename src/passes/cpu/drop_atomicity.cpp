#include "passes/cpu/passes.h"

namespace lanework::passes {

using namespace ir;

void drop_atomicity(Module& module) {
  walk(module.entry().body, [](Inst& inst) {
    if (!inst.is(kAtomic) || inst.place.variable->is_buffer()) return;
    if (inst.op == Op::AtomicLoad) inst.op = Op::Read;
    if (inst.op == Op::AtomicStore) inst.op = Op::Write;
  });
}

}  // namespace lanework::passes
