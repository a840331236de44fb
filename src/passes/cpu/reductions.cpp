#include "passes/cpu/reductions.h"

#include "passes/rewrite.h"

namespace lanework::passes {

using namespace ir;

std::vector<Reduction> find_reductions(const Module& module) {
  const SideTable<Value, uint32_t> uses = count_uses(module);
  SideTable<Variable, std::optional<Reduction>> found;
  SideTable<Variable, bool> is_disqualified;
  walk(module.entry().body, [&](const Inst& inst) {
    const Variable* buffer = inst.place.variable;
    if (!buffer || inst.op == Op::ArrayLength) return;
    const std::optional<Op> combiner = combiner_of(inst.op);
    if (!combiner || uses[inst.result()] != 0) {
      is_disqualified[buffer] = true;
      return;
    }
    const Reduction reduction{buffer, combiner == Op::Sub ? Op::Add : *combiner, inst.result()->scalar()};
    const Reduction before = found[buffer].value_or(reduction);
    is_disqualified[buffer] |= before.merge != reduction.merge || before.scalar != reduction.scalar;
    found[buffer] = reduction;
  });
  std::vector<Reduction> reductions;
  for (const Variable* buffer : module.buffers()) {
    if (found[buffer] && !is_disqualified[buffer]) reductions.push_back(*found[buffer]);
  }
  return reductions;
}

}  // namespace lanework::passes
