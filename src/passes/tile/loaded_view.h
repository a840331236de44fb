#pragma once

#include <optional>

#include "ir/tiles.h"
#include "passes/tile/index_space.h"

namespace lanework::passes {

/// A tile that is a LoadTile's, but for conversions, reshapes and permutations.
class LoadedView {
 public:
  static std::optional<LoadedView> of(const ir::Value* tile);

  /// The positions in the tile's index of the axis that is consecutive in memory. It is empty if there is
  /// none.
  Positions dense_bits() const;
  /// A u32 such that the elements from that index along one of the tile's axes are all zero, or null.
  ir::Value* count_before_zeros(BitRange axis) const;

 private:
  LoadedView(const ir::Inst& load, Index bits) : view_(load), bits_(std::move(bits)) {}
  Positions bits_of(size_t axis) const;

  ir::TileAccess view_;
  Index bits_;  ///< For each bit of the load's index, its position in the tile's.
};

}  // namespace lanework::passes
