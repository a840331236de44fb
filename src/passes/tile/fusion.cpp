#include "passes/tile/fusion.h"

#include <algorithm>
#include <ranges>

#include "ir/tiles.h"
#include "passes/loops.h"
#include "passes/rewrite.h"
#include "passes/tile/contiguity.h"

namespace lanework::passes {
namespace {

using namespace ir;

// Costs for each element, where reloading a kept tile costs 1.
constexpr uint32_t kMostRecomputed = 4;
constexpr uint32_t kCostly = kMostRecomputed + 1;
/// Elements are computed recursively, so a chain of fused operations is cut at this length.
constexpr uint32_t kLongestChain = 100;

struct Usage {
  /// The instruction whose code computes the tile: a consumer that is not fusible, or that is itself
  /// repeated.
  const Inst* owner = nullptr;
  bool is_repeated = false;
  bool is_used_in_loop = false;  ///< In a loop that it is outside.
  bool is_shuffled = false;      ///< Whether a consumer takes its elements in another order.
  bool is_sliced = false;        ///< Whether its consumers each take a part, which is presumably another.
};

struct Cost {
  uint32_t work = 0;
  uint32_t chain = 0;
  bool reads_memory = false;
  bool is_staged = false;  ///< Whether it is computed from the staging memory.
};

/// Whether it loads consecutive elements, which one thread finds in its cache as quickly as a copy of them.
bool loads_a_row(const Inst& inst) {
  if (inst.op != Op::LoadTile) return false;
  const size_t axis = innermost_axis(inst.result()->type);
  return inst.result()->type->shape[axis] == inst.result()->type->scalars &&
         is_constant(TileAccess(inst).stride(axis), 1);
}

uint32_t work_of(const Inst& inst) {
  if (TileAccess::is_one(inst) || inst.is(kInexact) || inst.op == Op::Div || inst.op == Op::Rem ||
      inst.op == Op::Sqrt)
    return kCostly;
  return inst.is(kTile) ? 0 : 1;
}

SideTable<Value, Usage> find_usage(const Module& module, const std::vector<const Inst*>& in_order) {
  const LoopNest nest(module);
  SideTable<Value, Usage> usage;
  for (const Inst* user : in_order | std::views::reverse) {
    const Inst* owner = user;
    if (user->op == Op::Assume) continue;
    if (is_fusible(*user) && !usage[user->result()].is_repeated) owner = usage[user->result()].owner;
    if (!owner) continue;
    for (const Value* operand : user->operands) {
      if (!is_tile(operand)) continue;
      const bool grows = user->op == Op::Broadcast && user->result()->type->scalars > operand->type->scalars;
      const bool is_passed_to_loop = is_fusible(*user) && usage[user->result()].is_used_in_loop;
      const bool takes_part = user->op == Op::Slice || (is_fusible(*user) && usage[user->result()].is_sliced);
      Usage& use = usage[operand];
      use.is_used_in_loop |= nest.depth_of(*owner) > nest.depth_of(operand) || is_passed_to_loop;

      use.is_sliced = takes_part && (!use.owner || use.is_sliced);
      use.is_repeated |= grows || (use.owner && use.owner != owner && !use.is_sliced) ||
                         nest.depth_of(*owner) > nest.depth_of(operand);
      use.is_shuffled |= user->op == Op::Permute && !takes_part;
      use.owner = owner;
    }
  }
  return usage;
}

}  // namespace

bool is_fusible(const Inst& inst) {
  if (inst.results.empty() || inst.result()->type->scalars <= 1 || !is_tile(inst.result())) return false;
  if (inst.op == Op::LoadTile || inst.op == Op::Gather) return TileAccess(inst).buffer().is_invariant();
  return (inst.is(kPure) && inst.op != Op::Mma) || inst.op == Op::StagedTile;
}

SideTable<Value, bool> choose_kept_tiles(const Module& module, const TileTarget& target) {
  std::vector<const Inst*> in_order;
  walk(module.entry().body, [&](const Inst& inst) { in_order.push_back(&inst); });
  const SideTable<Value, Usage> usage = find_usage(module, in_order);

  SideTable<Value, bool> is_kept;
  SideTable<Value, std::optional<Cost>> costs;  // Of the tiles that are fused.
  for (const Inst* inst : in_order) {
    if (!is_fusible(*inst)) continue;
    const Value* tile = inst->result();
    const Usage& use = usage[tile];
    Cost cost{work_of(*inst), 1, TileAccess::is_one(*inst), inst->op == Op::StagedTile};
    const auto cost_of = [&](const Value* operand) {
      return costs[operand].value_or(Cost{.work = 1, .reads_memory = true});
    };
    // One thread's code for whole tiles has no masks.
    const bool is_masking =
        target.is_one_thread && inst->op == Op::Select && !cost_of(inst->operands[2]).reads_memory;
    if (is_masking) cost.work = 0;
    if (target.is_one_thread && loads_a_row(*inst) && !use.is_used_in_loop && !use.is_shuffled) cost.work = 1;
    for (const Value* operand : inst->operands) {
      if (operand->type->scalars <= 1 || !is_tile(operand)) continue;
      const Cost part = cost_of(operand);
      const uint32_t work = is_masking && operand == inst->operands[2] ? 0 : part.work;
      cost = {std::min(cost.work + work, kCostly), std::max(cost.chain, part.chain + 1),
              cost.reads_memory || part.reads_memory, cost.is_staged || part.is_staged};
    }
    // Indices and masks stay formulas, in which later passes can see which accesses are contiguous. So does
    // what is computed from staged tiles, which each consumer can then read in its own layout.
    const bool is_formula = !cost.reads_memory && (!is_float(tile->scalar()) || cost.is_staged);
    is_kept[tile] =
        use.owner && (cost.chain > kLongestChain ||
                      (!is_formula && (use.is_repeated || (use.is_shuffled && cost.reads_memory)) &&
                       cost.work > kMostRecomputed));
    if (!is_kept[tile]) costs[tile] = cost;
  }
  return is_kept;
}

}  // namespace lanework::passes
