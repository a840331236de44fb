#include "front/tile_ir/pointers.h"

#include <numeric>

namespace lanework::tile_ir {
namespace {

bool writes(Opcode opcode) {
  return opcode == Opcode::StorePtr || opcode == Opcode::StoreView || opcode == Opcode::AtomicCas ||
         opcode == Opcode::AtomicRmw || opcode == Opcode::AtomicRedView;
}

}  // namespace

PointsTo::PointsTo(const Function& entry)
    : entry_(entry),
      parents_(entry.types.size()),
      parameters_(entry.types.size()),
      is_written_(entry.types.size()) {
  std::iota(parents_.begin(), parents_.end(), 0);
  visit(entry.body, {});
  for (const ValueId parameter : entry.body.parameters) parameters_[root(parameter)].push_back(parameter);
  walk(entry.body, [&](const Operation& operation) {
    if (!writes(operation.opcode)) return;
    for (const std::vector<ValueId>& group : operation.operands) {
      for (const ValueId operand : group) is_written_[root(operand)] = true;
    }
  });
}

ValueId PointsTo::root(ValueId value) const {
  while (parents_[value] != value) value = parents_[value] = parents_[parents_[value]];
  return value;
}

void PointsTo::unite(ValueId a, ValueId b) {
  if (entry_.types[a]->points() && entry_.types[b]->points()) parents_[root(a)] = root(b);
}

/// Pairs the lists from their ends, which skips the bounds and the counter of a `for`.
void PointsTo::unite(const std::vector<ValueId>& a, const std::vector<ValueId>& b) {
  for (auto x = a.rbegin(), y = b.rbegin(); x != a.rend() && y != b.rend(); ++x, ++y) unite(*x, *y);
}

void PointsTo::visit(const Block& block, const Targets& targets) {
  for (const Operation& operation : block.operations) {
    if (!operation.regions.empty()) {
      visit_regions(operation, targets);
    } else if (operation.opcode == Opcode::Yield) {
      unite(operation.operands[0], targets.yielded);
    } else if (operation.opcode == Opcode::Continue) {
      unite(operation.operands[0], targets.continued);
    } else if (operation.opcode == Opcode::Break) {
      unite(operation.operands[0], targets.broken);
    } else if (!operation.results.empty()) {
      for (const std::vector<ValueId>& group : operation.operands) {
        for (const ValueId operand : group) unite(operation.results[0], operand);
      }
    }
  }
}

void PointsTo::visit_regions(const Operation& operation, Targets targets) {
  targets.yielded = operation.results;
  if (operation.opcode == Opcode::For || operation.opcode == Opcode::Loop) {
    targets.continued = operation.regions[0].parameters;
    targets.broken = operation.results;
    unite(operation.operands[0], targets.continued);
    if (operation.opcode == Opcode::For) unite(operation.results, targets.continued);
  }
  for (const Block& region : operation.regions) visit(region, targets);
}

}  // namespace lanework::tile_ir
