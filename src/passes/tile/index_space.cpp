#include "passes/tile/index_space.h"

#include <algorithm>
#include <bit>

#include "passes/rewrite.h"
#include "passes/tile/contiguity.h"

namespace lanework::passes {

using namespace ir;

uint32_t bits_in(const Type* tile) { return std::countr_zero(tile->scalars); }

Positions moved_to_front(Positions positions, const Positions& first) {
  std::ranges::stable_partition(positions, [&](uint32_t one) { return std::ranges::count(first, one) != 0; });
  return positions;
}

BitRange bits_of_axis(const Type* tile, size_t axis) {
  uint32_t low = 0;
  for (size_t inner = axis + 1; inner < tile->shape.size(); ++inner)
    low += std::countr_zero(tile->shape[inner]);
  return {low, low + std::countr_zero(tile->shape[axis])};
}

bool is_in_slots(const Index& index, uint32_t run_bits) {
  return index.size() >= run_bits && std::ranges::none_of(std::span(index).first(run_bits), &Bit::source);
}

Index index_in_source(const Inst& inst, const Index& index) {
  if (inst.op == Op::Reshape) return index;
  const Type* from = inst.operands[0]->type;
  Index source(bits_in(from));
  for (size_t axis = 0; axis < from->shape.size(); ++axis) {
    const BitRange wanted = bits_of_axis(inst.result()->type, axis);
    const BitRange own = bits_of_axis(from, inst.op == Op::Permute ? inst.cases[0][axis] : axis);
    std::copy_n(index.begin() + wanted.low, std::min(wanted.count(), own.count()), source.begin() + own.low);
  }
  return source;
}

Index within_run(Index index, uint32_t bits, uint32_t number) {
  for (uint32_t i = 0; i < bits; ++i) index[i] = {nullptr, number >> i & 1};
  return index;
}

IndexSpace::IndexSpace(Builder& builder, const TileTarget& target, bool has_runs)
    : builder_(builder),
      target_(target),
      lane_(builder.input(Input::LocalInvocationIndex)),
      lane_bits_(std::countr_zero(builder.module().invocations())),
      has_runs_(has_runs) {
  lane_->name = "lane";
  widths_[lane_] = lane_bits_;
}

Index IndexSpace::default_layout(const Type* tile) const {
  return layout_in_runs(tile, has_runs_ && bits_in(tile) >= kRunBits + lane_bits_ ? kRunBits : 0);
}

Index IndexSpace::layout_in_runs(const Type* tile, uint32_t run_bits, uint32_t first) const {
  Index layout(bits_in(tile));
  const uint32_t free = layout.size() - run_bits;
  for (uint32_t i = 0; i < std::min(free, lane_bits_); ++i)
    layout[run_bits + (std::max(first, run_bits) - run_bits + i) % free] = {lane_, i};
  return layout;
}

Positions IndexSpace::slots_of(const Index& layout) const {
  Positions slots;
  for (uint32_t i = 0; i < layout.size(); ++i) {
    if (layout[i].source != lane_) slots.push_back(i);
  }
  return slots;
}

uint32_t IndexSpace::lane_mask(const Index& index) const {
  uint32_t mask = 0;
  for (const Bit& bit : index) mask |= bit.source == lane_ ? 1U << bit.position : 0;
  return mask;
}

Value* IndexSpace::is_first_holder(const Index& index) const {
  const uint32_t used = lane_mask(index);
  const uint32_t others = ((1U << lane_bits_) - 1) & ~used;
  if (others == 0) return builder_.boolean(true);
  if (std::has_single_bit(used + 1)) return builder_.binary(Op::Lt, lane_, builder_.u32(used + 1));
  return builder_.binary(Op::Eq, builder_.binary(Op::And, lane_, builder_.u32(others)), builder_.u32(0));
}

Value* IndexSpace::number(const Index& index) const {
  Value* sum = nullptr;
  uint32_t constant = 0;
  const auto with = [&](Op op, Value* value, uint32_t operand, bool is_needed) {
    return is_needed ? builder_.binary(op, value, builder_.u32(operand)) : value;
  };
  for (uint32_t at = 0, length = 1; at < index.size(); at += length) {
    const auto [source, first] = index[at];
    length = 1;
    if (!source) {
      constant |= first << at;
      continue;
    }
    while (at + length < index.size() && index[at + length] == Bit{source, first + length}) ++length;
    Value* field = with(Op::Shr, source, first, first != 0);
    field = with(Op::And, field, (1U << length) - 1, first + length != widths_[source]);
    field = with(Op::Mul, field, 1U << at, at != 0);
    sum = sum ? builder_.binary(Op::Add, sum, field) : field;
  }
  return sum ? with(Op::Add, sum, constant, constant != 0) : builder_.u32(constant);
}

Values IndexSpace::fold(Index index, std::span<const uint32_t> positions, uint32_t unrolled, Values carried,
                        const Body& body, Value* trips) {
  const size_t straight = std::min<size_t>(std::countr_zero(unrolled), positions.size());
  const auto each_setting = [&](Values values) {
    for (uint32_t setting = 0; setting < 1U << straight; ++setting) {
      for (size_t i = 0; i < straight; ++i) index[positions[i]] = {nullptr, setting >> i & 1};
      values = body(index, std::move(values));
      check_size(builder_.module(), builder_.module().inst_count());
    }
    return values;
  };
  const auto looped = static_cast<uint32_t>(positions.size() - straight);
  if (looped == 0) return each_setting(std::move(carried));

  Value* limit = builder_.u32(1U << looped);
  if (trips) limit = builder_.binary(Op::Min, trips, limit);
  carried.insert(carried.begin(), builder_.u32(0));
  Inst* loop = builder_.loop(std::move(carried));
  Value* counter = loop->blocks[0].parameters[0];
  const Values current(loop->blocks[0].parameters.begin() + 1, loop->blocks[0].parameters.end());
  widths_[counter] = looped;
  for (uint32_t i = 0; i < looped; ++i) index[positions[straight + i]] = {counter, i};
  inside(loop->blocks[0], [&] {
    builder_.exit_if(builder_.binary(Op::Le, limit, counter), loop, current);
    Values next = each_setting(current);
    next.insert(next.begin(), builder_.binary(Op::Add, counter, builder_.u32(1)));
    builder_.repeat(loop, std::move(next));
  });
  for (const Value* value : current) builder_.module().add_result(loop, value->type);
  return loop->results;
}

void IndexSpace::for_each(const Index& index, std::span<const uint32_t> positions, uint32_t unrolled,
                          const std::function<void(const Index&)>& body) {
  fold(index, positions, unrolled, {}, [&](const Index& element, Values none) {
    body(element);
    return none;
  });
}

void IndexSpace::for_each_slot(const Index& layout, const std::function<void(const Index&)>& body) {
  for_each(layout, slots_of(layout), target_.unrolled_slots, body);
}

Values IndexSpace::branch(Value* condition, const std::function<Values()>& if_true,
                          const std::function<Values()>& if_false) {
  if (condition->is_constant()) return condition->bits() != 0 ? if_true() : if_false();
  Inst* choice = builder_.if_(condition);
  inside(choice->blocks[0], [&] { builder_.exit(choice, if_true()); });
  inside(choice->blocks[1], [&] { builder_.exit(choice, if_false()); });
  for (const Value* value : choice->blocks[0].terminator()->operands)
    builder_.module().add_result(choice, value->type);
  return choice->results;
}

void IndexSpace::only_if(Value* condition, const std::function<void()>& body) {
  branch(condition, [&] { return body(), Values(); }, [] { return Values(); });
}

Value* IndexSpace::both(Value* a, Value* b) const {
  return is_constant(a, 1) ? b : is_constant(b, 1) ? a : builder_.binary(Op::And, a, b);
}

void IndexSpace::inside(Block& block, const std::function<void()>& body, bool is_nested) {
  const Builder outer = std::exchange(builder_, builder_.in(block));
  std::vector<Memo> hidden;
  if (!is_nested) hidden.swap(memos_);
  memos_.emplace_back();
  body();
  memos_.pop_back();
  if (!is_nested) hidden.swap(memos_);
  builder_ = outer;
}

Values IndexSpace::remembered(const Value* tile, const Index& index, Aspect aspect,
                              const std::function<Values()>& make) {
  const Memo::key_type key(tile, index, aspect);
  for (const Memo& memo : memos_) {
    if (const auto found = memo.find(key); found != memo.end()) return found->second;
  }
  Values made = make();
  return memos_.back()[key] = std::move(made);
}

}  // namespace lanework::passes
