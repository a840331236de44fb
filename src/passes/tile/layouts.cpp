#include "passes/tile/layouts.h"

#include <algorithm>
#include <numeric>

#include "ir/tiles.h"

namespace lanework::passes {

using namespace ir;

Layouts::Layouts(const Module& module, const IndexSpace& space, const Contiguity& contiguity,
                 const SideTable<Value, bool>& is_kept)
    : space_(space),
      products_(module, space.target()),
      first_statement_(module.value_count()),
      parents_(first_statement_ + module.inst_count()),
      layouts_(parents_.size()) {
  std::iota(parents_.begin(), parents_.end(), 0);
  walk(module.entry().body, [&](const Inst& inst) { visit(inst, is_kept); });
  for (const Projection& projection : projections_) {
    if (!space.target().is_one_thread) unsettled_.emplace(class_of(projection.larger), &projection);
  }
  for (const Inst* mma : products_.products) settle(mma->result()->id, of_sums(*mma));
  for (const Inst* mma : products_.products) {
    if (unit_for(*mma, space.target()) > Multiplier::Lanes)
      settle(mma->operands[0]->id, of_left_factor(*mma));
  }
  walk(module.entry().body, [&](const Inst& inst) {
    if (inst.op == Op::StageTile) settle(first_statement_ + inst.id, of_copy(inst, contiguity));
  });
  std::ranges::stable_sort(nodes_, std::greater(), [](const auto& node) { return node.first->scalars; });
  for (const auto& [type, node] : nodes_) settle(node, space.default_layout(type));
}

void Layouts::settle(Node node, const Index& wanted) {
  std::optional<Index>& layout = layouts_[class_of(node)];
  if (!layout) layout = wanted;
  while (auto next = unsettled_.extract(class_of(node))) {
    Index inherited = *layout;
    for (const BitRange& bits : next.mapped()->dropped) inherited = bits.removed_from(inherited);
    if (std::optional<Index>& own = layouts_[class_of(next.mapped()->smaller)]; !own) own = inherited;
  }
}

Index Layouts::of_left_factor(const Inst& mma) const {
  Index layout = depth_in_registers(mma, space_);
  const Index sums = of_sums(mma);
  layout.insert(layout.end(), sums.begin() + std::countr_zero(MmaShape(mma).columns), sums.end());
  return layout;
}

/// An invocation moves up to 16 bytes at a time. If the tile is being transposed, its neighbours take other
/// rows, which are next to each other in the source.
Index Layouts::of_copy(const Inst& stage, const Contiguity& contiguity) const {
  const Value* tile = stage.operands[1];
  uint32_t bits = bits_within(kChunkBytes, tile->scalar());
  while (TileAccess::is_one(*tile->def) && bits > bits_within(kWordBytes, tile->scalar()) &&
         !contiguity.is_in_runs(TileAccess(*tile->def), bits))
    --bits;
  const BitRange columns = bits_of_axis(tile->type, innermost_axis(tile->type));
  return space_.layout_in_runs(tile->type, bits, tile->made_by(Op::Permute) ? columns.high : 0);
}

/// A CPU's lanes go along the rows of the buffer, and transpose as they read the tile. Across those rows each
/// would store one element at a time, into lines that may all share a set of the cache.
std::optional<Index> Layouts::of_transposing_store(const Inst& inst) const {
  if (inst.op != Op::StoreTile || !space_.target().is_one_thread) return std::nullopt;
  const TileAccess store(inst);
  const std::optional<size_t> axis = dense_axis(store);
  if (!axis) return std::nullopt;
  const BitRange row = bits_of_axis(store.type(), *axis);
  if (row.low == 0 || row.count() < space_.lane_bits()) return std::nullopt;
  return space_.layout_in_runs(store.type(), 0, row.low);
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
  if (((inst.is(kPure) && inst.op != Op::Mma) || inst.op == Op::StagedTile) && !is_kept[inst.result()] &&
      std::ranges::all_of(inst.operands, is_free)) {
    is_formula_[inst.result()] = true;
  } else if (const std::optional<Index> layout = of_transposing_store(inst)) {
    layouts_[statement] = layout;
  } else if (TileAccess::is_one(inst)) {
    nodes_.emplace_back(TileAccess(inst).type(), statement);
    for (const Value* operand : inst.operands) unite(statement, operand);
    unite(statement, inst.result());
  } else if (inst.op == Op::StageTile) {
    unite(statement, inst.operands[1]);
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
  } else if (inst.op == Op::Reshape || inst.op == Op::AwaitTile ||
             (inst.is(kComponentWise) && !repacks(inst))) {
    for (const Value* operand : inst.operands) unite(inst.result()->id, operand);
  } else if (inst.op == Op::Loop || inst.op == Op::Repeat) {
    unite((inst.target ? inst.target : &inst)->blocks[0].parameters, inst.operands);
  } else if (inst.op == Op::Exit && !inst.target->is(kTile)) {
    unite(inst.target->results, inst.operands);
  }
}

}  // namespace lanework::passes
