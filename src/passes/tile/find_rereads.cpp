#include <algorithm>
#include <set>

#include "ir/tiles.h"
#include "passes/loops.h"
#include "passes/tile/passes.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// What an access's offsets vary with.
struct Causes {
  bool has_block_id = false;
  std::set<const Inst*> loops;
};

Causes causes_of(Value* offsets) {
  Causes causes;
  std::set<const Value*> seen;
  for (Values pending{offsets}; !pending.empty();) {
    const Value* value = pending.back();
    pending.pop_back();
    if (!value->def || is_token(value) || !seen.insert(value).second) continue;
    if (value->kind == Value::Kind::Parameter) causes.loops.insert(value->def);
    causes.has_block_id |= value->made_by(Op::Input) && value->def->input == Input::WorkgroupId;
    pending.insert(pending.end(), value->def->operands.begin(), value->def->operands.end());
  }
  return causes;
}

}  // namespace

void find_rereads(Module& module) {
  const LoopNest nest(module);
  bool multiplies = false;
  walk(module.entry().body, [&](const Inst& inst) { multiplies |= inst.op == Op::Mma; });
  if (multiplies) return;  // Its blocks share their factors, and are seldom bound by memory.
  walk(module.entry().body, [&](const Inst& inst) {
    if ((inst.op != Op::LoadTile && inst.op != Op::Gather) || nest.depth_of(inst) < 2) return;
    const TileAccess access(inst);
    const Causes causes = causes_of(access.offsets());
    if (!access.buffer().is_buffer() || !causes.has_block_id || !causes.loops.contains(nest.loop_of(inst)))
      return;
    for (const Inst* loop = nest.loop_of(inst); loop; loop = nest.loop_of(*loop))
      access.buffer().is_reread |= !causes.loops.contains(loop);
  });
}

}  // namespace lanework::passes
