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
  Tensors(const Graph& graph, ir::Builder& builder, const Exchange& exchange);

  ir::Value* parameter(uint32_t input) const { return members_[input]; }
  /// A u32.
  ir::Value* extent(uint32_t input, uint32_t axis) const;

  /// A Load or a Store at an index. `values` has each slot's fill, or what to store.
  Held by_partition(const Step& step, const Held& values, std::span<ir::Value* const> index) const;
  /// A Gather or a Scatter.
  Held by_offsets(const Step& step, const Held& values, const Held& offsets, const Held& mask) const;

 private:
  /// One slot's. What it gives is null for a write.
  ir::Value* access(const Step& step, ir::Builder& builder, ir::Value* offset, ir::Value* value,
                    ir::Value* mask) const;
  ir::Values each_slot(const Step& step, ir::Builder& builder, const Held& values,
                       std::span<ir::Value* const> index, ir::Value* may_access) const;
  void keep_order(const Step& step) const;

  const Graph& graph_;
  ir::Builder& builder_;
  const Exchange& exchange_;
  ir::Values buffers_;  ///< By input.
  ir::Values members_;
  std::vector<uint32_t> accesses_;  ///< How many steps touch each.
};

}  // namespace lanework::tile
