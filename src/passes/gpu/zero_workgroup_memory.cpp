#include <algorithm>

#include "passes/gpu/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {

using namespace ir;

void zero_workgroup_memory(Module& module) {
  Block prologue;
  Builder builder(module, prologue);
  for (Variable* variable : module.variables) {
    if (variable->space != Space::Workgroup || !variable->needs_zeroing) continue;
    builder.origin = {variable->span};
    // Use the widest store, up to 16 bytes, whose size divides the variable's.
    const uint64_t size = variable->type->size;
    const auto piece = static_cast<uint32_t>(std::min<uint64_t>(size & (0 - size), 16));
    Value* zero = module.constant(integer_of(8 * std::min(piece, 4U), false), 0);
    Value* first = input_axis(builder, Input::LocalInvocationIndex, 0);
    counted_loop(builder, first, size / piece, module.invocations(), [&](Builder& inside, Value* index) {
      Inst* write = inside.append(Op::Write, {index, inside.boolean(true)});
      write->operands.resize(2 + piece / zero->type->size, zero);
      write->place = {variable, piece, 0};
    });
  }
  if (prologue.insts.empty()) return;
  builder.append(Op::WorkgroupBarrier);
  std::vector<Inst*>& body = module.entry().body.insts;
  body.insert(body.begin(), prologue.insts.begin(), prologue.insts.end());
}

}  // namespace lanework::passes
