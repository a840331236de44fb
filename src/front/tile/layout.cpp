#include "front/tile/layout.h"

#include <bit>

namespace lanework::tile {

using ir::Op;

uint32_t bits_in(Shape shape) { return std::countr_zero(shape.size()); }

Bits bits_of_axis(Shape shape, uint32_t axis) {
  uint32_t low = 0;
  for (uint32_t later = axis + 1; later < shape.rank; ++later) low += std::countr_zero(shape.extents[later]);
  return {low, low + std::countr_zero(shape.extents[axis])};
}

std::vector<LinearLayout> LinearLayout::slots(Bits bits) const {
  std::vector<LinearLayout> slots{*this};
  for (uint32_t bit = bits.low; bit < bits.high; ++bit) {
    for (size_t i = 0, count = slots.size(); i < count && lane_bits[bit] == kFixed; ++i) {
      slots.push_back(slots[i]);
      slots.back().fixed |= 1U << bit;
    }
  }
  return slots;
}

LinearLayout LinearLayout::without(Bits bits) const {
  LinearLayout slot;
  for (uint32_t bit = 0; bit + bits.count() < kMostBits; ++bit)
    slot.lane_bits[bit] = lane_bits[bit < bits.low ? bit : bit + bits.count()];
  slot.fixed = (fixed & ((1U << bits.low) - 1)) | (fixed >> bits.high << bits.low);
  return slot;
}

LinearLayout LinearLayout::before_broadcast(Shape from, Shape to) const {
  LinearLayout slot = *this;
  for (uint32_t axis = 0; axis < to.rank; ++axis) {
    if (from.from_end(to.rank - 1 - axis) == 1) slot = slot.without(bits_of_axis(to, axis));
  }
  return slot;
}

uint32_t LinearLayout::lane_mask(Bits bits) const {
  uint32_t mask = 0;
  for (uint32_t bit = bits.low; bit < bits.high; ++bit)
    mask |= lane_bits[bit] == kFixed ? 0 : 1U << lane_bits[bit];
  return mask;
}

ir::Value* LinearLayout::number(Bits bits, ir::Value* lane, ir::Builder& builder) const {
  ir::Value* sum = builder.u32(0);
  for (uint32_t first = bits.low, end = 0; first < bits.high; first = end) {
    end = first + 1;
    if (lane_bits[first] == kFixed) continue;
    while (end < bits.high && lane_bits[end] == lane_bits[end - 1] + 1) ++end;
    ir::Value* run = builder.binary(Op::Shr, lane, builder.u32(lane_bits[first]));
    run = builder.binary(Op::And, run, builder.u32((1U << (end - first)) - 1));
    sum = builder.binary(Op::Add, sum, builder.binary(Op::Mul, run, builder.u32(1U << (first - bits.low))));
  }
  return builder.binary(Op::Add, sum, builder.u32(fixed >> bits.low & ((1U << bits.count()) - 1)));
}

LayoutAssigner::LayoutAssigner(std::vector<Shape> largest, uint32_t invocations, uint32_t run)
    : largest_(std::move(largest)),
      invocation_bits_(std::countr_zero(invocations)),
      run_bits_(std::countr_zero(run)) {}

LinearLayout LayoutAssigner::in_runs(Shape shape) const {
  LinearLayout slot;
  for (uint32_t bit = run_bits_; bit < std::min(bits_in(shape), run_bits_ + invocation_bits_); ++bit)
    slot.lane_bits[bit] = static_cast<int8_t>(bit - run_bits_);
  return slot;
}

std::vector<LinearLayout> LayoutAssigner::slots_of(Shape shape) const {
  const auto whole =
      std::ranges::find_if(largest_, [&](Shape large) { return detail::broadcasts(shape, large); });
  const LinearLayout slot =
      whole == largest_.end() ? in_runs(shape) : in_runs(*whole).before_broadcast(shape, *whole);
  return slot.slots({0, bits_in(shape)});
}

}  // namespace lanework::tile
