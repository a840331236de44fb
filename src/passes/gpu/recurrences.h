#pragma once

#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "ir/builder.h"

namespace lanework::passes {

/// Finds a loop's affine recurrences, as in scalar evolution: the values that equal `first + trip * stride`
/// in wrapping arithmetic. Emits the code for `first` and `stride` before the loop.
class Recurrences {
 public:
  struct Recurrence {
    ir::Value* first;
    ir::Value* stride;  ///< A u32, or null if the value is loop-invariant.
  };

  /// The loop's body must end in a Repeat. `before` must insert before the loop.
  Recurrences(const ir::Inst& loop, ir::Builder& before);

  std::optional<Recurrence> of(ir::Value* value);
  /// If the value is loop-invariant, returns an equal value that is available before the loop; otherwise
  /// null.
  ir::Value* invariant(ir::Value* value) { return is_invariant(value) ? in_first_trip(value) : nullptr; }

 private:
  bool is_invariant(const ir::Value* value) const { return !varying_.contains(value); }
  ir::Value* stride_of(ir::Value* value);
  ir::Value* in_first_trip(ir::Value* value);
  ir::Value* emit(ir::Op op, const ir::Type* type, ir::Values operands);

  ir::Builder& before_;
  std::unordered_set<const ir::Value*> varying_;
  /// Maps each value that the loop defines to its value in the first iteration, or to null until that is
  /// emitted.
  std::unordered_map<const ir::Value*, ir::Value*> firsts_;
  std::unordered_map<const ir::Value*, ir::Value*> strides_;
};

}  // namespace lanework::passes
