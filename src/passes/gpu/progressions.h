#pragma once

#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "ir/builder.h"

namespace lanework::passes {

/// Finds the values of a loop that are `first + trip * stride`, in wrapping arithmetic, and computes both
/// terms before the loop.
class Progressions {
 public:
  struct Progression {
    ir::Value* first;
    ir::Value* stride;  ///< Null if the value is the same in every trip.
  };

  /// The loop's own block must end in a repeat. `before` is where to compute.
  Progressions(const ir::Inst& loop, ir::Builder& before);

  std::optional<Progression> of(ir::Value* value);
  /// What the value is in every trip, or null.
  ir::Value* invariant(ir::Value* value);

 private:
  std::optional<Progression> of_parameter(const ir::Value* parameter);
  std::optional<Progression> of_operation(const ir::Inst& inst);
  ir::Value* emit(ir::Op op, const ir::Type* type, ir::Values operands);

  const ir::Inst& loop_;
  ir::Builder& before_;
  std::unordered_set<const ir::Value*> inside_;
  std::unordered_map<const ir::Value*, std::optional<Progression>> known_;
};

}  // namespace lanework::passes
