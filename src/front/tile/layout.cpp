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

std::vector<Pick> Pick::slots(Bits bits) const {
  std::vector<Pick> picks{*this};
  for (uint32_t bit = bits.low; bit < bits.high; ++bit) {
    for (size_t i = 0, count = picks.size(); i < count && lane_bits[bit] == kFixed; ++i) {
      picks.push_back(picks[i]);
      picks.back().fixed |= 1U << bit;
    }
  }
  return picks;
}

Pick Pick::without(Bits bits) const {
  Pick pick;
  for (uint32_t bit = 0; bit + bits.count() < kMostBits; ++bit)
    pick.lane_bits[bit] = lane_bits[bit < bits.low ? bit : bit + bits.count()];
  pick.fixed = (fixed & ((1U << bits.low) - 1)) | (fixed >> bits.high << bits.low);
  return pick;
}

Pick Pick::before_broadcast(Shape from, Shape to) const {
  Pick pick = *this;
  for (uint32_t axis = 0; axis < to.rank; ++axis) {
    if (from.from_end(to.rank - 1 - axis) == 1) pick = pick.without(bits_of_axis(to, axis));
  }
  return pick;
}

uint32_t Pick::lane_mask(Bits bits) const {
  uint32_t mask = 0;
  for (uint32_t bit = bits.low; bit < bits.high; ++bit)
    mask |= lane_bits[bit] == kFixed ? 0 : 1U << lane_bits[bit];
  return mask;
}

ir::Value* Pick::number(Bits bits, ir::Value* lane, ir::Builder& builder) const {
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

Dealer::Dealer(std::vector<Shape> largest, uint32_t invocations, uint32_t run)
    : largest_(std::move(largest)),
      invocation_bits_(std::countr_zero(invocations)),
      run_bits_(std::countr_zero(run)) {}

Pick Dealer::in_runs(Shape shape) const {
  Pick pick;
  for (uint32_t bit = run_bits_; bit < std::min(bits_in(shape), run_bits_ + invocation_bits_); ++bit)
    pick.lane_bits[bit] = static_cast<int8_t>(bit - run_bits_);
  return pick;
}

std::vector<Pick> Dealer::slots_of(Shape shape) const {
  const auto whole =
      std::ranges::find_if(largest_, [&](Shape large) { return detail::broadcasts(shape, large); });
  const Pick pick =
      whole == largest_.end() ? in_runs(shape) : in_runs(*whole).before_broadcast(shape, *whole);
  return pick.slots({0, bits_in(shape)});
}

}  // namespace lanework::tile
