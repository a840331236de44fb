#include <algorithm>
#include <cstdint>

#include "passes/rewrite.h"
#include "passes/wgsl/passes.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// Adds a never-taken exit to each loop in the block that has none. Returns the depth of the outermost
/// construct that the block exits to; a return counts as depth 0.
uint32_t visit(Module& module, Block& block, uint32_t depth, SideTable<Inst, uint32_t>& depths) {
  uint32_t outermost = UINT32_MAX;
  for (Inst* inst : block.insts) {
    if (inst->op == Op::Return) outermost = 0;
    if (inst->op == Op::Exit) outermost = std::min(outermost, depths[inst->target]);
    depths[inst] = depth;
    for (Block& inner : inst->blocks) {
      const uint32_t left = visit(module, inner, depth + 1, depths);
      outermost = std::min(outermost, left);
      if (inst->op != Op::Loop || left <= depth) continue;
      const std::vector<Inst*> body = std::exchange(inner.insts, {});
      Builder builder(module, inner);
      Values results;
      for (const Value* result : inst->results) results.push_back(builder.zero(result->type));
      builder.exit_if(builder.boolean(false), inst, std::move(results));
      inner.insts.insert(inner.insts.end(), body.begin(), body.end());
    }
  }
  return outermost;
}

}  // namespace

void give_loops_an_exit(Module& module) {
  SideTable<Inst, uint32_t> depths;
  for (Function* function : module.functions) visit(module, function->body, 1, depths);
}

}  // namespace lanework::passes
