#pragma once

#include <span>
#include <vector>

#include "front/tile/exchange.h"
#include "front/tile/graph.h"

namespace lanework::tile {

/// The buffers of a kernel, in the order of their bindings: each tensor, and then the sizes if there are any.
std::vector<ir::Variable> buffers_of(const Graph& graph, ir::TypeTable& types);

/// Reads and writes a kernel's tensors, and gives its sizes and parameters.
class Tensors {
 public:
  Tensors(const Graph& graph, ir::Builder& builder, const Exchange& exchange, bool is_for_cpu);

  ir::Value* parameter(uint32_t input) const { return members_[input]; }
  /// A u32.
  ir::Value* extent(uint32_t input, uint32_t axis) const;

  /// Whether runs of so many elements are aligned, and inside or outside as one, in each load and store. Null
  /// if no tile that is loaded or stored is that wide.
  ir::Value* are_in_runs(uint32_t run) const;

  /// A Load or a Store at an index. `values` has each slot's fill, or what to store. A `run` of more than 1
  /// is for where `are_in_runs` holds.
  Held by_partition(const Step& step, const Held& values, std::span<ir::Value* const> index,
                    uint32_t run) const;
  /// A Gather or a Scatter.
  Held by_offsets(const Step& step, const Held& values, const Held& offsets, const Held& mask) const;

 private:
  /// Where a tile lies in a tensor.
  struct Partition {
    ir::Values index;
    ir::Values extents;
    uint32_t run = 1;
  };

  /// Of consecutive elements. It gives nothing for a write.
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
  ir::Values buffers_;  ///< By input.
  ir::Values members_;
  std::vector<bool> is_revisited_;   ///< Whether several steps touch each.
  std::vector<bool> is_reshuffled_;  ///< Whether they lay it out differently.
};

}  // namespace lanework::tile
