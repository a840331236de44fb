#include "front/tile/exchange.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/diagnostic.h"

namespace lanework::tile {
namespace {

using ir::Op;
using ir::Value;

/// Without subgroups, an invocation combines at most 16 parts in each stage of a reduction.
constexpr uint32_t kMostBitsInAStage = 4;

Op subgroup_form(Op op) {
  return op == Op::Add ? Op::SubgroupAdd : op == Op::Min ? Op::SubgroupMin : Op::SubgroupMax;
}

}  // namespace

Value* combine(ir::Builder& builder, Op op, ir::Values values) {
  for (size_t count = values.size() / 2; count != 0; count /= 2) {
    for (size_t i = 0; i < count; ++i) values[i] = builder.binary(op, values[2 * i], values[2 * i + 1]);
  }
  return values[0];
}

Exchange::Exchange(ir::Builder& builder, uint32_t subgroup_size)
    : builder_(builder),
      subgroup_size_(subgroup_size),
      lane_(builder.input(ir::Input::LocalInvocationIndex)) {
  lane_->name = "lane";
}

Value* Exchange::is_first_holder(uint32_t lane_mask) const {
  const uint32_t others = (builder_.module().invocations() - 1) & ~lane_mask;
  if (others == 0) return builder_.boolean(true);
  return builder_.binary(Op::Eq, builder_.binary(Op::And, lane_, builder_.u32(others)), builder_.u32(0));
}

Value* Exchange::take_array(const ir::Type* type) {
  const auto spare = std::find_if(arrays_.begin() + taken_, arrays_.end(),
                                  [&](const ir::Variable* array) { return array->type == type; });
  if (spare != arrays_.end()) {
    std::iter_swap(spare, arrays_.begin() + taken_);
    return arrays_[taken_++]->pointer;
  }
  ir::Module& module = builder_.module();
  ir::Variable* array = module.add_variable({.name = module.keep(fmt::format("exchange{}", arrays_.size())),
                                             .space = ir::Space::Workgroup,
                                             .type = type,
                                             .needs_zeroing = false,
                                             .span = builder_.origin.span});
  arrays_.insert(arrays_.begin() + taken_++, array);
  return array->pointer;
}

Value* Exchange::share(const Held& tile, uint32_t bits, bool is_in_loop) {
  ir::Module& module = builder_.module();
  const Scalar own = tile.begin()->second->scalar();
  const Scalar stored = own == Scalar::Bool ? Scalar::U32 : own;
  Value* shared = take_array(module.types.array(ir::scalar_type(stored), 1U << bits));
  if (is_in_loop) builder_.append(Op::WorkgroupBarrier);  // Wait for the previous iteration's reads.
  only_if(builder_, is_first_holder(tile.begin()->first.lane_mask({0, bits})), [&](ir::Builder& inside) {
    for (const auto& [slot, value] : tile) {
      Value* place = inside.access(shared, slot.number({0, bits}, lane_, inside));
      inside.store(place, inside.convert(value, stored));
    }
  });
  builder_.append(Op::WorkgroupBarrier);
  return shared;
}

Value* Exchange::read(Value* shared, Value* number, Scalar type) const {
  return builder_.convert(builder_.load(builder_.access(shared, number)), type);
}

Value* Exchange::within_subgroup(Op op, Value* value, uint32_t lane_mask) const {
  if (subgroup_size_ > 1 && lane_mask % subgroup_size_ == subgroup_size_ - 1)
    return builder_.emit(subgroup_form(op), value->type, {value});
  for (uint32_t distance = 1; distance < subgroup_size_; distance *= 2) {
    if ((lane_mask & distance) == 0) continue;
    value = builder_.binary(
        op, value, builder_.emit(Op::SubgroupShuffleXor, value->type, {value, builder_.u32(distance)}));
  }
  return value;
}

Held Exchange::reduce(Op op, const Held& partial, uint32_t bits, Bits axis, bool is_in_loop) {
  // First reduce within each subgroup. That leaves only the bits of the axis that select a subgroup.
  const uint32_t lane_mask = partial.begin()->first.lane_mask(axis);
  const uint32_t inner = std::popcount(lane_mask % subgroup_size_);
  const uint32_t outer = std::popcount(lane_mask / subgroup_size_);
  const Bits left{axis.low, axis.low + outer};
  Held by_subgroup;
  for (const auto& [slot, value] : partial) {
    LinearLayout rest = slot;
    for (uint32_t bit = axis.high; bit-- > axis.low;) {
      if (slot.lane_mask({bit, bit + 1}) < subgroup_size_) rest = rest.without({bit, bit + 1});
    }
    by_subgroup[rest] = within_subgroup(op, value, lane_mask);
  }
  if (outer == 0) return by_subgroup;

  const uint32_t shared_bits = bits - axis.count() + outer;
  if (subgroup_size_ == 1) return reduce_in_stages(op, std::move(by_subgroup), shared_bits, left, is_in_loop);
  Value* shared = share(by_subgroup, shared_bits, is_in_loop);
  const bool has_whole_subgroup = 1U << inner == subgroup_size_ && 1U << outer <= subgroup_size_ && outer > 2;
  Held result;
  for (const auto& [slot, value] : by_subgroup) {
    LinearLayout wanted = slot;
    for (uint32_t bit = left.low; bit < left.high; ++bit)
      wanted.lane_bits[bit] = has_whole_subgroup ? static_cast<int8_t>(bit - left.low) : LinearLayout::kFixed;
    ir::Values parts;
    for (const LinearLayout& part : wanted.slots(left))
      parts.push_back(read(shared, part.number({0, shared_bits}, lane_, builder_), value->scalar()));
    // Each lane has read either one subgroup's partial result (if `has_whole_subgroup`) or all of them.
    result[slot.without(left)] =
        has_whole_subgroup ? within_subgroup(op, parts[0], (1U << outer) - 1) : combine(builder_, op, parts);
  }
  return result;
}

/// Reduces through workgroup memory alone. Every bit of the axis must map to a bit of the invocation index.
Held Exchange::reduce_in_stages(Op op, Held partial, uint32_t bits, Bits axis, bool is_in_loop) {
  for (uint32_t stages = (axis.count() - 1) / kMostBitsInAStage + 1; stages != 0; --stages) {
    Value* shared = share(partial, bits, is_in_loop);
    const Bits stage{axis.high - axis.count() / stages, axis.high};
    Held combined;
    for (const auto& [slot, value] : partial) {
      LinearLayout wanted = slot;
      for (uint32_t bit = stage.low; bit < stage.high; ++bit) wanted.lane_bits[bit] = LinearLayout::kFixed;
      ir::Values parts;
      for (const LinearLayout& part : wanted.slots(stage))
        parts.push_back(read(shared, part.number({0, bits}, lane_, builder_), value->scalar()));
      combined[slot.without(stage)] = combine(builder_, op, std::move(parts));
    }
    partial = std::move(combined);
    bits -= stage.count();
    axis.high = stage.low;
  }
  return partial;
}

}  // namespace lanework::tile
