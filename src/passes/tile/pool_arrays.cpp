#include "passes/tile/pool_arrays.h"

#include <algorithm>
#include <map>

namespace lanework::passes {
namespace {

using namespace ir;

/// Instructions are numbered in the order of the text, from 1.
struct Lifetime {
  Variable* array = nullptr;
  uint32_t first = 0;
  uint32_t last = 0;
};

struct Lifetimes {
  void visit(const Block& block) {
    for (const Inst* inst : block.insts) {
      const uint32_t start = ++position;
      if (inst->op == Op::WorkgroupBarrier || inst->op == Op::Scope) last_wait = position;
      const Variable* accessed = inst->op == Op::Access ? inst->operands[0]->variable : nullptr;
      if (const auto found = accessed ? by_id.find(accessed->id) : by_id.end(); found != by_id.end()) {
        if (found->second.first == 0) found->second.first = last_wait;
        found->second.last = position;
      }
      for (const Block& inner : inst->blocks) visit(inner);
      if (inst->op != Op::Loop) continue;
      for (auto& [id, lifetime] : by_id) {
        if (lifetime.first < start && lifetime.last > start) lifetime.last = position;
      }
    }
  }

  std::map<uint32_t, Lifetime> by_id;
  uint32_t position = 0;
  uint32_t last_wait = 1;
};

}  // namespace

std::vector<const Variable*> pool_arrays(Module& module, const Block& body,
                                         std::span<Variable* const> arrays) {
  Lifetimes lifetimes;
  for (Variable* array : arrays) lifetimes.by_id[array->id] = {array};
  lifetimes.visit(body);
  std::vector<Lifetime> in_order;
  for (const auto& [id, lifetime] : lifetimes.by_id) in_order.push_back(lifetime);
  std::ranges::stable_sort(in_order, {}, &Lifetime::first);

  // Each array goes to the free pool that it fits best. A pool's variable is its largest array.
  std::vector<Lifetime> pools;
  SideTable<Variable, std::optional<size_t>> pool_of;
  std::vector<const Variable*> followers;
  for (const Lifetime& lifetime : in_order) {
    const Type* type = lifetime.array->type;
    const auto misfit = [&](const Lifetime& pool) {
      const Type* own = pool.array->type;
      const bool is_taken = pool.last >= lifetime.first || own->element != type->element;
      return std::tuple(is_taken, own->count < type->count, std::abs(int64_t{own->count} - type->count));
    };
    auto best = std::ranges::min_element(pools, {}, misfit);
    if (best == pools.end() || std::get<0>(misfit(*best))) {
      best = pools.insert(pools.end(), lifetime);
    } else {
      followers.push_back(lifetime.array);
      if (best->array->type->count < type->count) best->array = lifetime.array;
      best->last = lifetime.last;
    }
    pool_of[lifetime.array] = best - pools.begin();
  }

  const auto home_of = [&](Variable* variable) {
    return pool_of[variable] ? pools[*pool_of[variable]].array : variable;
  };
  walk(body, [&](Inst& inst) {
    if (inst.op == Op::Access && inst.operands[0]->variable)
      inst.operands[0] = home_of(inst.operands[0]->variable)->pointer;
  });
  std::erase_if(module.variables, [&](Variable* variable) { return home_of(variable) != variable; });
  return followers;
}

}  // namespace lanework::passes
