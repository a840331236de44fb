#include "passes/tile/access_order.h"

#include <algorithm>

#include "ir/tiles.h"
#include "passes/rewrite.h"

namespace lanework::passes {

using namespace ir;

AccessOrder::AccessOrder(const Module& module, const IndexSpace& space, const Layouts& layouts)
    : space_(space), layouts_(layouts), has_own_memory_(bytes_in(module, Space::Workgroup) != 0) {
  const auto pass = [&](const Values& to, const Values& from) {
    for (size_t i = 0; i < to.size(); ++i) {
      if (is_token(to[i])) sources_[to[i]].push_back(from[i]);
    }
  };
  walk(module.entry().body, [&](const Inst& inst) {
    if (inst.op == Op::Join) sources_[inst.result()] = inst.operands;
    if (TileAccess::is_one(inst)) sources_[inst.results.back()] = {TileAccess(inst).token()};
    if (inst.op == Op::Loop) pass(inst.blocks[0].parameters, inst.operands);
    if (inst.op == Op::Repeat) pass(inst.target->blocks[0].parameters, inst.operands);
    if (inst.op == Op::Exit) pass(inst.target->results, inst.operands);
  });
}

void AccessOrder::note(const Inst& inst) {
  if (TileAccess::is_one(inst) && !TileAccess(inst).buffer().is_invariant())
    (TileAccess(inst).writes() ? pending.writes : pending.reads).insert(&inst);
}

void AccessOrder::note(const Block& block) {
  walk(block, [&](const Inst& inst) { note(inst); });
}

bool AccessOrder::conflict(const Inst& earlier, const Inst& later) const {
  const TileAccess first(earlier);
  const TileAccess second(later);
  if (!pending.writes.contains(&earlier) && !(second.writes() && pending.reads.contains(&earlier)))
    return false;
  if (&first.buffer() != &second.buffer()) return first.buffer().alias && second.buffer().alias;
  const Index& layout = layouts_.of(later);
  const bool is_by_one_invocation = first.buffer().is_partitioned && first.is_view() && second.is_view() &&
                                    first.type()->shape == second.type()->shape &&
                                    layouts_.of(earlier) == layout && !space_.is_replicated(layout);
  return !is_by_one_invocation;
}

bool AccessOrder::follows_a_conflict(const Inst& access) const {
  if (TileAccess(access).buffer().is_invariant() || (pending.writes.empty() && !TileAccess(access).writes()))
    return false;
  std::set<const Value*> seen;
  for (Values tokens{TileAccess(access).token()}; !tokens.empty();) {
    const Value* token = tokens.back();
    tokens.pop_back();
    if (!seen.insert(token).second) continue;
    if (TileAccess::is_one(*token->def) && conflict(*token->def, access)) return true;
    tokens.insert(tokens.end(), sources_[token].begin(), sources_[token].end());
  }
  return false;
}

void AccessOrder::prepare_for(const Inst& access) {
  if (follows_a_conflict(access)) {
    space_.builder().append(Op::StorageBarrier);
    if (has_own_memory_) space_.builder().append(Op::WorkgroupBarrier);
    pending = {};
  }
  note(access);
}

}  // namespace lanework::passes
