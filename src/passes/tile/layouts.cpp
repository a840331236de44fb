#include "passes/tile/layouts.h"

#include <algorithm>
#include <numeric>

#include "ir/tiles.h"

namespace lanework::passes {

using namespace ir;

Layouts::Layouts(const Module& module, const IndexSpace& space, const SideTable<Value, bool>& is_kept)
    : first_statement_(module.value_count()),
      parents_(first_statement_ + module.inst_count()),
      layouts_(parents_.size()) {
  std::iota(parents_.begin(), parents_.end(), 0);
  walk(module.entry().body, [&](const Inst& inst) { visit(inst, is_kept); });
  std::multimap<Node, const Projection*> projections_of;
  for (const Projection& projection : projections_) {
    if (!space.target().is_one_thread) projections_of.emplace(class_of(projection.larger), &projection);
  }
  std::ranges::stable_sort(nodes_, std::greater(), [](const auto& node) { return node.first->scalars; });
  for (const auto& [type, node] : nodes_) {
    std::optional<Index>& layout = layouts_[class_of(node)];
    if (!layout) layout = space.default_layout(type);
    while (auto next = projections_of.extract(class_of(node))) {
      Index inherited = *layout;
      for (const BitRange& bits : next.mapped()->dropped) inherited = bits.removed_from(inherited);
      if (std::optional<Index>& own = layouts_[class_of(next.mapped()->smaller)]; !own) own = inherited;
    }
  }
}

Layouts::Node Layouts::class_of(Node node) const {
  while (parents_[node] != node) node = parents_[node] = parents_[parents_[node]];
  return node;
}

void Layouts::unite(Node node, const Value* tile) {
  if (is_tile(tile) && tile->type->scalars > 1 && !is_formula_[tile])
    parents_[class_of(tile->id)] = class_of(node);
}

void Layouts::unite(const Values& a, const Values& b) {
  for (size_t i = 0; i < a.size(); ++i) unite(a[i]->id, b[i]);
}

void Layouts::project(Node larger, const Value* smaller, std::vector<BitRange> dropped) {
  std::erase_if(dropped, [](const BitRange& bits) { return bits.count() == 0; });
  if (dropped.empty()) return unite(larger, smaller);
  if (is_tile(smaller)) projections_.push_back({larger, smaller->id, std::move(dropped)});
}

void Layouts::visit(const Inst& inst, const SideTable<Value, bool>& is_kept) {
  const Node statement = first_statement_ + inst.id;
  for (const Values* defined :
       {&inst.results, inst.op == Op::Loop ? &inst.blocks[0].parameters : &inst.results}) {
    for (const Value* value : *defined) nodes_.emplace_back(value->type, value->id);
  }
  const auto is_free = [&](const Value* value) {
    return !is_tile(value) || value->type->scalars == 1 || is_formula_[value];
  };
  if (inst.is(kPure) && inst.op != Op::Mma && !is_kept[inst.result()] &&
      std::ranges::all_of(inst.operands, is_free)) {
    is_formula_[inst.result()] = true;
  } else if (TileAccess::is_one(inst)) {
    nodes_.emplace_back(TileAccess(inst).type(), statement);
    for (const Value* operand : inst.operands) unite(statement, operand);
    unite(statement, inst.result());
  } else if (inst.op == Op::Reduce) {
    const Type* type = inst.operands[0]->type;
    nodes_.emplace_back(type, statement);
    for (const Value* operand : combined_tiles(inst)) unite(statement, operand);
    for (const Value* result : inst.results) project(statement, result, {bits_of_axis(type, inst.axis)});
  } else if (inst.op == Op::Broadcast) {
    const Type* from = inst.operands[0]->type;
    std::vector<BitRange> dropped;
    for (size_t axis = 0; axis < from->shape.size(); ++axis) {
      if (from->shape[axis] == 1) dropped.push_back(bits_of_axis(inst.result()->type, axis));
    }
    project(inst.result()->id, inst.operands[0], std::move(dropped));
  } else if (inst.op == Op::Mma) {
    unite(inst.result()->id, inst.operands[2]);
  } else if (inst.op == Op::Reshape || (inst.is(kComponentWise) && !repacks(inst))) {
    for (const Value* operand : inst.operands) unite(inst.result()->id, operand);
  } else if (inst.op == Op::Loop || inst.op == Op::Repeat) {
    unite((inst.target ? inst.target : &inst)->blocks[0].parameters, inst.operands);
  } else if (inst.op == Op::Exit && !inst.target->is(kTile)) {
    unite(inst.target->results, inst.operands);
  }
}

}  // namespace lanework::passes
