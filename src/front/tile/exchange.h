#pragma once

#include <cstdint>
#include <map>

#include "front/tile/layout.h"

namespace lanework::tile {

/// What each invocation holds of a tile: all the slots of one slot.
using Held = std::map<LinearLayout, ir::Value*>;

/// Runs `body` where the condition holds.
template <typename Body>
void only_if(ir::Builder& builder, ir::Value* condition, Body body) {
  if (condition == builder.boolean(true)) return body(builder);
  ir::Inst* choice = builder.if_(condition);
  ir::Builder inside = builder.in(choice->blocks[0]);
  body(inside);
  inside.exit(choice);
  builder.in(choice->blocks[1]).exit(choice);
}

/// Moves values between the invocations of a workgroup: by subgroup operations where it can, and else through
/// workgroup memory. A subgroup size of 1 stands for a device without subgroups.
class Exchange {
 public:
  Exchange(ir::Builder& builder, uint32_t subgroup_size);

  ir::Value* lane() const { return lane_; }
  /// What follows never runs in the same dispatch as what came before, and so may reuse its memory.
  void start_afresh() { taken_ = 0; }
  /// True in just one of each set of invocations that agree in these bits of their index.
  ir::Value* is_first_holder(uint32_t lane_mask) const;

  /// A pointer to an array with the whole tile in it.
  ir::Value* share(const Held& tile, uint32_t bits, bool is_in_loop);
  ir::Value* read(ir::Value* shared, ir::Value* number, Scalar type) const;

  /// Combines along an axis, by Add, Min or Max. `partial` has had its own slots along it combined; its slots
  /// are still those of the whole tile.
  Held reduce(ir::Op op, const Held& partial, uint32_t bits, Bits axis, bool is_in_loop);

 private:
  ir::Value* take_array(const ir::Type* type);
  ir::Value* within_subgroup(ir::Op op, ir::Value* value, uint32_t lane_mask) const;
  Held reduce_in_stages(ir::Op op, Held partial, uint32_t bits, Bits axis, bool is_in_loop);

  ir::Builder& builder_;
  uint32_t subgroup_size_;
  ir::Value* lane_;
  std::vector<ir::Variable*> arrays_;
  std::ptrdiff_t taken_ = 0;  ///< How many of the first are in use.
};

/// A tree, which rounds less and runs faster than a chain.
ir::Value* combine(ir::Builder& builder, ir::Op op, ir::Values values);

}  // namespace lanework::tile
