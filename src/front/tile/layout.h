// Which invocation holds which element of a tile.
//
// Extents are powers of two, so an element's number in C order is a string of bits, and each axis owns some
// of them. Reshaping leaves the bits alone, and broadcasting and reducing drop some.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "ir/builder.h"
#include "lanework/tile_core.h"

namespace lanework::tile {

/// The bits from `low` up to `high`.
struct Bits {
  uint32_t low = 0;
  uint32_t high = 0;

  uint32_t count() const { return high - low; }
};

uint32_t bits_in(Shape shape);
Bits bits_of_axis(Shape shape, uint32_t axis);

/// One element for each invocation: each bit of its number is a bit of the invocation's index, or is fixed.
/// So an invocation's *slots* of a tile are the slots that differ only in their fixed bits.
struct LinearLayout {
  static constexpr int8_t kFixed = -1;
  static constexpr uint32_t kMostBits = 16;

  std::array<int8_t, kMostBits> lane_bits = filled();
  uint32_t fixed = 0;  ///< 0 where a bit is not fixed.

  /// Every setting of those of these bits that are fixed, in order.
  std::vector<LinearLayout> slots(Bits bits) const;
  LinearLayout without(Bits bits) const;
  /// The element that this one of a tile of shape `to` is a copy of.
  LinearLayout before_broadcast(Shape from, Shape to) const;
  /// The bits of the invocation's index that these bits are.
  uint32_t lane_mask(Bits bits) const;
  /// These bits of the element's number, as a u32.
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
  /// `largest` has the shapes of the kernel's largest tiles. An invocation gets `run` neighbours at a time.
  LayoutAssigner(std::vector<Shape> largest, uint32_t invocations, uint32_t run);

  uint32_t run() const { return 1U << run_bits_; }
  /// Neighbouring invocations hold neighbouring runs. But a tile that broadcasts to one of the largest is
  /// laid out so that doing so costs nothing. In a small tile several invocations hold each element.
  std::vector<LinearLayout> slots_of(Shape shape) const;

 private:
  LinearLayout in_runs(Shape shape) const;

  std::vector<Shape> largest_;
  uint32_t invocation_bits_;
  uint32_t run_bits_;
};

}  // namespace lanework::tile
