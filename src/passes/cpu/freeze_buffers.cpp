#include "passes/cpu/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {

bool freeze_buffers(ir::Module& module) {
  ir::SideTable<ir::Variable, bool> may_change;
  ir::walk(module.entry().body, [&](const ir::Inst& inst) {
    if (is_access(inst) && inst.op != ir::Op::Read) may_change[inst.place.variable] = true;
  });
  bool changed = false;
  for (ir::Variable* buffer : module.buffers()) {
    if (!may_change[buffer]) changed |= std::exchange(buffer->writable, false);
  }
  return changed;
}

}  // namespace lanework::passes
