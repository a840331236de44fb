#pragma once

#include <array>
#include <optional>

#include "ir/module.h"
#include "passes/value_range.h"

namespace lanework::passes {

/// Range analysis of integer operands in the whole form, where loop counters are still variables rather than
/// SSA values. It keeps plainly needless checks out of the exported source.
class Ranges {
 public:
  explicit Ranges(const ir::Module& module);

  /// The range of an instruction's first or second operand. For a vector, it covers every component.
  ValueRange of(const ir::Inst& inst, size_t operand) const;

 private:
  class Walk;
  ir::SideTable<ir::Inst, std::array<std::optional<ValueRange>, 2>> ranges_;
};

}  // namespace lanework::passes
