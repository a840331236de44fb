#pragma once

#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "ir/builder.h"

namespace lanework::passes {

/// Finds the values of a loop that are `first + trip * stride`, in wrapping arithmetic, and computes both
/// terms before the loop.
class Recurrences {
 public:
  struct Recurrence {
    ir::Value* first;
    ir::Value* stride;  ///< A u32; null if the value is the same in every trip.
  };

  /// The loop's own block must end in a repeat. `before` is where to compute.
  Recurrences(const ir::Inst& loop, ir::Builder& before);

  std::optional<Recurrence> of(ir::Value* value);
  /// What the value is in every trip, or null.
  ir::Value* invariant(ir::Value* value) { return is_invariant(value) ? in_first_trip(value) : nullptr; }

 private:
  bool is_invariant(const ir::Value* value) const { return !varying_.contains(value); }
  ir::Value* stride_of(ir::Value* value);
  ir::Value* in_first_trip(ir::Value* value);
  ir::Value* emit(ir::Op op, const ir::Type* type, ir::Values operands);

  ir::Builder& before_;
  std::unordered_set<const ir::Value*> varying_;
  /// Has each value that the loop defines, with null until it is computed.
  std::unordered_map<const ir::Value*, ir::Value*> firsts_;
  std::unordered_map<const ir::Value*, ir::Value*> strides_;
};

}  // namespace lanework::passes
