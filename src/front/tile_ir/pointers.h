#pragma once

#include <vector>

#include "front/tile_ir/bytecode.h"

namespace lanework::tile_ir {

/// Finds which of an entry's parameters each pointer and view may be derived from. It is a points-to analysis
/// by unification: values that can flow into each other share one set.
class PointsTo {
 public:
  explicit PointsTo(const Function& entry);

  /// Positions among the parameters, in ascending order.
  const std::vector<uint32_t>& parameters_of(ValueId value) const { return parameters_[root(value)]; }
  /// Whether any store or atomic may reach that value's memory.
  bool is_written(ValueId value) const { return is_written_[root(value)]; }

 private:
  /// The values that a terminator's operands become.
  struct Targets {
    std::vector<ValueId> yielded;
    std::vector<ValueId> continued;
    std::vector<ValueId> broken;
  };

  ValueId root(ValueId value) const;
  void unite(ValueId a, ValueId b);
  void unite(const std::vector<ValueId>& a, const std::vector<ValueId>& b);
  void visit(const Block& block, const Targets& targets);
  void visit_regions(const Operation& operation, Targets targets);

  const Function& entry_;
  mutable std::vector<ValueId> parents_;
  std::vector<std::vector<uint32_t>> parameters_;
  std::vector<bool> is_written_;
};

}  // namespace lanework::tile_ir
