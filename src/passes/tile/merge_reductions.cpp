#include <algorithm>

#include "ir/tiles.h"
#include "passes/rewrite.h"
#include "passes/tile/passes.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// More running values than this would not stay in a CPU's registers.
constexpr size_t kMostTiles = 4;

bool can_merge(const Inst& first, const Inst& second) {
  return second.op == Op::Reduce && first.axis == second.axis &&
         first.operands[0]->type->shape == second.operands[0]->type->shape &&
         first.results.size() + second.results.size() <= kMostTiles;
}

/// Each list has two halves, as a reduction's operands and its combiner's parameters do.
void interleave_halves(Values& first, const Values& second) {
  const auto middle = second.begin() + std::ssize(second) / 2;
  first.insert(first.begin() + std::ssize(first) / 2, second.begin(), middle);
  first.insert(first.end(), middle, second.end());
}

void merge(Inst& first, Inst& second) {
  Block& combiner = first.blocks[0];
  const Block& other = second.blocks[0];
  for (Value* value : other.parameters) value->def = &first;
  for (Value* result : second.results) first.results.emplace_back(result)->def = &first;
  interleave_halves(first.operands, second.operands);
  interleave_halves(combiner.parameters, other.parameters);
  std::ranges::copy(other.terminator()->operands, std::back_inserter(combiner.terminator()->operands));
  combiner.insts.insert(combiner.insts.end() - 1, other.insts.begin(), other.insts.end() - 1);
}

/// A reduction sinks, with the pure instructions that depend on it, until it meets another or cannot go on.
void merge_in(Block& block, SideTable<Value, const Inst*>& waits_for) {
  std::vector<Inst*> sinking;
  const auto depends = [&](const Inst& inst) {
    const auto waits = [&](const Value* operand) { return waits_for[operand] == sinking[0]; };
    bool found = std::ranges::any_of(inst.operands, waits);
    for (const Block& inner : inst.blocks)
      walk(inner, [&](const Inst& step) { found |= std::ranges::any_of(step.operands, waits); });
    return found;
  };
  for (Inst* inst : std::exchange(block.insts, {})) {
    for (Block& inner : inst->blocks) merge_in(inner, waits_for);
    const bool may_pass = !sinking.empty() && (inst->is(kPure) || inst->is(kReads) ||
                                               inst->op == Op::Assume || inst->op == Op::Reduce);
    const bool is_dependent = may_pass && depends(*inst);
    if (may_pass && !is_dependent && can_merge(*sinking[0], *inst)) {
      merge(*sinking[0], *inst);
    } else if (may_pass && !is_dependent && inst->op != Op::Reduce) {
      block.insts.push_back(inst);
      continue;
    } else if (is_dependent && inst->is(kPure)) {
      sinking.push_back(inst);
    } else {
      block.insts.insert(block.insts.end(), sinking.begin(), sinking.end());
      sinking.clear();
      (inst->op == Op::Reduce ? sinking : block.insts).push_back(inst);
    }
    for (const Value* result : inst->results) waits_for[result] = sinking.empty() ? nullptr : sinking[0];
  }
}

}  // namespace

void merge_reductions(Module& module) {
  SideTable<Value, const Inst*> waits_for;
  merge_in(module.entry().body, waits_for);
}

}  // namespace lanework::passes
