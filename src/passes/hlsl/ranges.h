#pragma once

#include <array>
#include <optional>

#include "ir/module.h"
#include "passes/value_range.h"

namespace lanework::passes {

/// What is known of the integer operands of a module in the whole form, where counters are still variables.
/// It spares a reader the checks that are plainly not needed.
class Ranges {
 public:
  explicit Ranges(const ir::Module& module);

  /// Of an instruction's first or second operand; for a vector, of every component.
  ValueRange of(const ir::Inst& inst, size_t operand) const;

 private:
  class Walk;
  ir::SideTable<ir::Inst, std::array<std::optional<ValueRange>, 2>> ranges_;
};

}  // namespace lanework::passes
