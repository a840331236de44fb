#pragma once

#include <span>
#include <vector>

#include "front/tile/exchange.h"
#include "front/tile/graph.h"

namespace lanework::tile {

/// Returns a kernel's buffers in binding order: the tensors, then the `sizes` uniform if there are any
/// inputs.
std::vector<ir::Variable> buffers_of(const Graph& graph, ir::TypeTable& types);

/// Emits the loads and stores of a kernel's tensors, and provides their extents and the kernel's parameters.
class Tensors {
 public:
  Tensors(const Graph& graph, ir::Builder& builder, const Exchange& exchange, bool is_for_cpu);

  ir::Value* parameter(uint32_t input) const { return members_[input]; }
  /// Returns a tensor's extent along an axis, as a u32.
  ir::Value* extent(uint32_t input, uint32_t axis) const;

  /// Emits a test that, in every load and store, each run of `run` elements is aligned and lies wholly in or
  /// wholly out of bounds. Returns null if no loaded or stored tile is that wide.
  ir::Value* are_in_runs(uint32_t run) const;

  /// Emits a Load or a Store of the tile at `index`. `values` holds each slot's fill value, or the value to
  /// store. `run` may exceed 1 only in code guarded by `are_in_runs`.
  Held by_partition(const Step& step, const Held& values, std::span<ir::Value* const> index,
                    uint32_t run) const;
  /// Emits a Gather or a Scatter.
  Held by_offsets(const Step& step, const Held& values, const Held& offsets, const Held& mask) const;

 private:
  /// Where a tile lies in a tensor.
  struct Partition {
    ir::Values index;
    ir::Values extents;
    uint32_t run = 1;
  };

  /// Emits a masked load or store of consecutive elements. Returns the loaded values, or none for a store.
  ir::Values access(const Step& step, ir::Builder& builder, ir::Value* offset, const ir::Values& values,
                    ir::Value* mask) const;
  ir::Values each_run(const Step& step, ir::Builder& builder, const Held& values, const Partition& partition,
                      ir::Value* may_access) const;
  ir::Value* may_touch(const Step& step, const Held& values) const;
  void keep_order(const Step& step, const Held& values) const;

  const Graph& graph_;
  ir::Builder& builder_;
  const Exchange& exchange_;
  bool is_for_cpu_;
  ir::Values buffers_;  ///< Indexed by input.
  ir::Values members_;
  std::vector<bool> is_revisited_;   ///< Per tensor: more than one step accesses it.
  std::vector<bool> is_reshuffled_;  ///< Per tensor: its accesses may use different layouts.
};

}  // namespace lanework::tile
