// Which products are staged or run on tensor cores, and how their factors and sums must lie.
#pragma once

#include <optional>

#include "ir/tensor_cores.h"
#include "ir/tiles.h"
#include "passes/tile/index_space.h"

namespace lanework::passes {

/// The best way to do an Mma. It is Plain for any other operation.
Multiplier unit_for(const ir::Inst& inst, const TileTarget& target);

/// The operation by which a CPU multiplies a word of each of an Mma's factors, if there is one.
std::optional<ir::Op> packed_dot_for(const ir::Inst& mma, const TileTarget& target);

/// What a kernel's staged products ask of its workgroup.
struct ProductSurvey {
  ProductSurvey(const ir::Module& module, const TileTarget& target);

  /// Whether the registers of a multiprocessor would hold this many workgroups.
  bool registers_hold(uint32_t workgroups) const;

  std::vector<const ir::Inst*> products;
  uint64_t sums = 0;  ///< The elements of all their results, which are in registers.
  uint32_t invocations = 0;
  bool has_warpgroups = false;
  /// Whether a warp should hold whole rows, so that it can reduce them, or compute a left factor, by itself.
  bool wants_whole_rows = false;
};

/// The layout in which a staged product leaves its sums.
Index layout_of_sums(const ir::Inst& mma, const IndexSpace& space, bool wants_whole_rows);
/// The bits of an index along the depth, for a factor in registers. Its slots number the parts of a word, the
/// halves of a step, and the steps, in that order.
Index depth_in_registers(const ir::Inst& mma, const IndexSpace& space);

/// How many of an index's bits number the elements of a type within this many bytes.
inline uint32_t bits_within(uint32_t bytes, Scalar scalar) {
  return std::countr_zero(bytes / size_of(scalar));
}

constexpr uint32_t kWordBytes = 4;
constexpr uint32_t kChunkBytes = 16;

/// How a tile lies in the staging memory. Its innermost axis makes the rows of an ir::StagedMatrix.
struct StagedLayout {
  explicit StagedLayout(const ir::Type* tile);

  /// The offset of the word that holds an element. `unit_bits` is 0 to count bytes and 2 to count words.
  ir::Value* offset_of(const Index& index, const IndexSpace& space, uint32_t unit_bits) const;

  uint32_t size_bits;    ///< Of an element's bytes.
  uint32_t column_bits;  ///< Of a whole row's bytes.
  uint32_t row_bytes;
  uint32_t panel_bytes;
};

/// A factor of a product, as a rearrangement of another tile.
struct Factor {
  /// `side` is 0 for the left factor and 1 for the right.
  Factor(const ir::Inst& mma, size_t side, Multiplier unit);

  bool is_staged() const { return is_readable && source->made_by(ir::Op::StagedTile); }

  ir::Value* source;           ///< What is left without the reshapes and permutations.
  bool is_readable = false;    ///< Whether the tensor cores could read it where its source is staged.
  bool is_transposed = false;  ///< As in ir::StagedMatrix.
};

}  // namespace lanework::passes
