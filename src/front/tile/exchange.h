#pragma once

#include <cstdint>
#include <map>

#include "front/tile/layout.h"

namespace lanework::tile {

/// A tile in registers: the value of each slot of one layout (see layout.h).
using Held = std::map<LinearLayout, ir::Value*>;

/// Emits `body` under `if (condition)`, or inline if the condition is the constant true.
template <typename Body>
void only_if(ir::Builder& builder, ir::Value* condition, Body body) {
  if (condition == builder.boolean(true)) return body(builder);
  ir::Inst* choice = builder.if_(condition);
  ir::Builder inside = builder.in(choice->blocks[0]);
  body(inside);
  inside.exit(choice);
  builder.in(choice->blocks[1]).exit(choice);
}

/// Moves values between the invocations of a workgroup, by subgroup operations where possible and otherwise
/// through workgroup memory. A subgroup size of 1 means that the device has no subgroups.
class Exchange {
 public:
  Exchange(ir::Builder& builder, uint32_t subgroup_size);

  ir::Value* lane() const { return lane_; }
  /// Makes all workgroup arrays available for reuse. Code emitted after this call must never run in the same
  /// dispatch as code emitted before it.
  void release_arrays() { taken_ = 0; }
  /// Returns a bool that is true in exactly one of the invocations whose indices agree in the bits of
  /// `lane_mask`. It elects one writer for an element that several invocations hold.
  ir::Value* is_first_holder(uint32_t lane_mask) const;

  /// Stores a tile of 2^`bits` elements to workgroup memory, and returns a pointer to the array.
  ir::Value* share(const Held& tile, uint32_t bits, bool is_in_loop);
  ir::Value* read(ir::Value* shared, ir::Value* number, Scalar type) const;

  /// Reduces along an axis across invocations, with Add, Min or Max. In `partial`, each invocation has
  /// already reduced its own slots along the axis, but the keys are still layouts of the unreduced tile.
  Held reduce(ir::Op op, const Held& partial, uint32_t bits, Bits axis, bool is_in_loop);

 private:
  ir::Value* take_array(const ir::Type* type);
  ir::Value* within_subgroup(ir::Op op, ir::Value* value, uint32_t lane_mask) const;
  Held reduce_in_stages(ir::Op op, Held partial, uint32_t bits, Bits axis, bool is_in_loop);

  ir::Builder& builder_;
  uint32_t subgroup_size_;
  ir::Value* lane_;
  std::vector<ir::Variable*> arrays_;
  std::ptrdiff_t taken_ = 0;  ///< The first `taken_` of `arrays_` are in use.
};

/// Reduces the values pairwise, which has less rounding error and lower latency than a serial chain.
ir::Value* combine(ir::Builder& builder, ir::Op op, ir::Values values);

}  // namespace lanework::tile
