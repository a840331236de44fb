#include "passes/cpu/tallies.h"

#include "passes/rewrite.h"

namespace lanework::passes {

using namespace ir;

std::vector<Tally> find_tallies(const Module& module) {
  const SideTable<Value, uint32_t> uses = count_uses(module);
  SideTable<Variable, std::optional<Tally>> found;
  SideTable<Variable, bool> is_spoilt;
  walk(module.entry().body, [&](const Inst& inst) {
    const Variable* buffer = inst.place.variable;
    if (!buffer || inst.op == Op::ArrayLength) return;
    const std::optional<Op> combiner = combiner_of(inst.op);
    if (!combiner || uses[inst.result()] != 0) {
      is_spoilt[buffer] = true;
      return;
    }
    const Tally tally{buffer, combiner == Op::Sub ? Op::Add : *combiner, inst.result()->scalar()};
    const Tally before = found[buffer].value_or(tally);
    is_spoilt[buffer] |= before.merge != tally.merge || before.scalar != tally.scalar;
    found[buffer] = tally;
  });
  std::vector<Tally> tallies;
  for (const Variable* buffer : module.buffers()) {
    if (found[buffer] && !is_spoilt[buffer]) tallies.push_back(*found[buffer]);
  }
  return tallies;
}

}  // namespace lanework::passes
