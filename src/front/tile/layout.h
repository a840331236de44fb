// Linear layouts, which say which invocation holds which element of a tile. They are Triton's linear layouts,
// restricted to maps that only select and permute bits.
//
// Extents are powers of two, so each axis is a bit field of an element's row-major index. Reshaping leaves
// the bits unchanged; going from a broadcast to its operand, or from a tile to its reduction, removes fields.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "ir/builder.h"
#include "lanework/tile_core.h"

namespace lanework::tile {

/// The bit range [low, high).
struct Bits {
  uint32_t low = 0;
  uint32_t high = 0;

  uint32_t count() const { return high - low; }
};

uint32_t bits_in(Shape shape);
Bits bits_of_axis(Shape shape, uint32_t axis);

/// Maps each invocation to one element of a tile: each bit of the element's index is either a bit of the
/// invocation's index or a constant ("fixed"). One such map is a *slot*, that is, one register in every
/// invocation. The slots of a tile differ only in their fixed bits.
struct LinearLayout {
  static constexpr int8_t kFixed = -1;
  static constexpr uint32_t kMostBits = 16;

  std::array<int8_t, kMostBits> lane_bits = filled();
  uint32_t fixed = 0;  ///< The values of the fixed bits; the other bits are 0.

  /// Returns one slot for each combination of values of the fixed bits in `bits`, in increasing order.
  std::vector<LinearLayout> slots(Bits bits) const;
  LinearLayout without(Bits bits) const;
  /// Given this slot of a tile broadcast from shape `from` to shape `to`, returns the slot of the operand.
  LinearLayout before_broadcast(Shape from, Shape to) const;
  /// Returns the mask of the invocation index bits that `bits` are taken from.
  uint32_t lane_mask(Bits bits) const;
  /// Emits code that computes the field `bits` of the element's index, as a u32.
  ir::Value* number(Bits bits, ir::Value* lane, ir::Builder& builder) const;

  auto operator<=>(const LinearLayout&) const = default;

 private:
  static constexpr std::array<int8_t, kMostBits> filled() {
    std::array<int8_t, kMostBits> bits{};
    bits.fill(kFixed);
    return bits;
  }
};

/// Chooses the layout of each tile that has none yet.
class LayoutAssigner {
 public:
  /// `largest` lists the shapes of the kernel's largest tiles. Each invocation holds runs of `run`
  /// consecutive elements.
  LayoutAssigner(std::vector<Shape> largest, uint32_t invocations, uint32_t run);

  uint32_t run() const { return 1U << run_bits_; }
  /// Returns the slots of a tile. By default, consecutive invocations hold consecutive runs. A tile that
  /// broadcasts to one of the largest shapes instead takes the layout in which that broadcast moves no data.
  /// The elements of a small tile are replicated across invocations.
  std::vector<LinearLayout> slots_of(Shape shape) const;

 private:
  LinearLayout in_runs(Shape shape) const;

  std::vector<Shape> largest_;
  uint32_t invocation_bits_;
  uint32_t run_bits_;
};

}  // namespace lanework::tile
