#pragma once

#include <vector>

#include "base/scalar.h"
#include "front/tile_ir/bytecode.h"

namespace lanework::tile_ir {

/// The scalar that holds a number, or what a pointer points to, in memory. An i1 takes a byte. There is none
/// for a 4-bit type.
std::optional<Scalar> stored_as(const Type& type);

/// Finds which *bases* each pointer and view may be derived from: parameters, globals and allocations. It is
/// a points-to analysis by unification, so values that can flow into each other share one set.
class PointsTo {
 public:
  explicit PointsTo(const Function& entry);

  /// In ascending order. A global's base is the first `get_global` that names it.
  const std::vector<ValueId>& bases_of(ValueId value) const { return bases_[root(value)]; }
  /// The size of the smallest element that any pointer in that value's set points to.
  uint32_t unit_of(ValueId value) const { return units_[root(value)]; }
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
  std::vector<std::vector<ValueId>> bases_;
  std::vector<uint32_t> units_;
  std::vector<bool> is_written_;
};

}  // namespace lanework::tile_ir
