#include <algorithm>

#include "passes/cpu/passes.h"
#include "passes/cpu/shapes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

bool becomes_broadcast(const Inst& inst, const Shapes& shapes) {
  return inst.op == Op::Read && inst.results.size() == 1 && is_float(inst.result()->scalar()) &&
         shapes.is_uniform(inst.result());
}

void sink_in(Block& block, const Shapes& shapes) {
  std::vector<Inst*> waiting;
  for (Inst* inst : std::exchange(block.insts, {})) {
    for (Block& inner : inst->blocks) sink_in(inner, shapes);
    const bool may_be_passed = inst->is(kPure) || inst->op == Op::Read;
    const auto due = std::ranges::stable_partition(waiting, [&](const Inst* read) {
      return may_be_passed && std::ranges::count(inst->operands, read->result()) == 0;
    });
    block.insts.insert(block.insts.end(), due.begin(), due.end());
    waiting.erase(due.begin(), due.end());
    (becomes_broadcast(*inst, shapes) ? waiting : block.insts).push_back(inst);
  }
}

}  // namespace

void sink_reads(Module& module, uint32_t lanes) {
  sink_in(module.entry().body, Shapes::of_gang(module, lanes));
}

}  // namespace lanework::passes
