#include "front/tile_ir/pointers.h"

#include <map>
#include <numeric>

#include "front/tile_ir/arithmetic.h"

namespace lanework::tile_ir {
namespace {

bool writes(Opcode opcode) {
  return opcode == Opcode::StorePtr || opcode == Opcode::StoreView || opcode == Opcode::AtomicCas ||
         opcode == Opcode::AtomicRmw || opcode == Opcode::AtomicRedView;
}

}  // namespace

std::optional<Scalar> stored_as(const Type& type) {
  if (type.inner) return stored_as(*type.inner);
  return type.kind == Type::kI1 ? Scalar::U8 : scalar_for(type.kind);
}

PointsTo::PointsTo(const Function& entry)
    : entry_(entry),
      parents_(entry.types.size()),
      bases_(entry.types.size()),
      units_(entry.types.size(), 8),
      is_written_(entry.types.size()) {
  std::iota(parents_.begin(), parents_.end(), 0);
  visit(entry.body, {});
  std::vector<ValueId> bases = entry.body.parameters;
  std::map<std::string_view, ValueId> globals;
  walk(entry.body, [&](const Operation& operation) {
    if (operation.opcode == Opcode::Alloca) bases.push_back(operation.results[0]);
    if (operation.opcode != Opcode::GetGlobal) return;
    const auto [first, is_new] = globals.try_emplace(operation.bytes, operation.results[0]);
    is_new ? bases.push_back(first->second) : unite(operation.results[0], first->second);
  });
  for (const ValueId base : bases) bases_[root(base)].push_back(base);
  for (ValueId value = 0; value < entry.types.size(); ++value) {
    if (const std::optional<Scalar> scalar = stored_as(*entry.types[value]))
      units_[root(value)] = std::min(units_[root(value)], size_of(*scalar));
  }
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
