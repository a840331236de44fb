// A matrix product, as a register-blocked loop of multiply-adds over factors in workgroup memory.
#include <algorithm>
#include <bit>
#include <numeric>

#include "passes/tile/distributor.h"
#include "passes/tile/loaded_view.h"

namespace lanework::passes {

using namespace ir;

/// A single thread converts the factor to the type of the sums once. A GPU saves its workgroup memory
/// instead.
KeptTile& Distributor::shared_factor(Value* tile, Scalar sum) {
  const Scalar scalar = target_.is_one_thread ? sum : tile->scalar();
  while (!kept_[tile] && !is_single(tile) && tile->made_by(Op::Reshape)) tile = tile->def->operands[0];
  return kept_[tile] && kept_[tile]->scalar == scalar ? *kept_[tile]
                                                      : compute(tile, scalar, /*is_factor=*/true);
}

/// How far a factor reaches along its last axis, or the one before, if it is padded with zeros from there; or
/// null.
Value* Distributor::count_before_zeros(const Value* factor, size_t from_end) {
  const std::optional<LoadedView> view = LoadedView::of(factor);
  const Type* type = factor->type;
  Value* count =
      view ? view->count_before_zeros(bits_of_axis(type, type->shape.size() - 1 - from_end)) : nullptr;
  return count ? cloner_.values(count) : nullptr;
}

/// How much of the depth matters, if both factors are padded with zeros along it; or null.
Value* Distributor::depth_before_zeros(const Inst& inst) {
  const std::array counts{count_before_zeros(inst.operands[0], 0), count_before_zeros(inst.operands[1], 1)};
  return counts[0] && counts[1] ? builder_.binary(Op::Max, counts[0], counts[1]) : nullptr;
}

/// Whether the sums from `corner` on have only padding in one of their factors.
Value* Distributor::is_past_edge(const Inst& inst, const Index& corner) {
  const Type* type = inst.result()->type;
  Value* is_past = builder_.boolean(false);
  for (const size_t side : {0, 1}) {
    Value* count = count_before_zeros(inst.operands[side], 1 - side);
    Index first = bits_of_axis(type, type->shape.size() - 2 + side).of(corner);
    for (Bit& bit : first) bit = bit.source == space_.lane() ? Bit() : bit;
    if (count)
      is_past = builder_.binary(Op::Or, is_past, builder_.binary(Op::Le, count, space_.number(first)));
  }
  return is_past;
}

/// Whether the addend is a loop's variable, which nothing reads between this product and its next value: this
/// one.
bool Distributor::may_update_addend(const Inst& inst) const {
  const Value* addend = inst.operands[2];
  if (addend->kind != Value::Kind::Parameter || is_single(addend)) return false;
  const Block& body = addend->def->blocks[0];
  const auto own = std::ranges::find(body.insts, &inst);
  const Inst& end = *body.terminator();
  if (own == body.insts.end() || end.op != Op::Repeat ||
      end.operands[std::ranges::find(body.parameters, addend) - body.parameters.begin()] != inst.result())
    return false;
  uint32_t earlier_exits = 0;
  walk(Block{.insts = {body.insts.begin(), own}}, [&](const Inst& other) {
    if (other.op == Op::Exit) earlier_exits += std::ranges::count(other.operands, addend);
  });
  uint32_t later_exits = 0;
  walk(Block{.insts = {own, body.insts.end()}},
       [&](const Inst& other) { later_exits += other.op == Op::Exit ? 1 : 0; });
  return uses_[addend] == earlier_exits + 1 && later_exits == 0;
}

/// Packs a factor's elements in words along the depth. The instruction for bf16 flushes subnormals, which
/// cannot arise if every element is zero or at least 2^-56. So `rare_bits` gains a bit for any other. It does
/// for an infinity or a NaN too, whose product with padding is not zero.
KeptTile& Distributor::packed_factor(const Inst& inst, size_t side, Value*& rare_bits) {
  constexpr uint32_t kTwice = 0x10001;
  constexpr uint32_t kLeastSafe = (127 - 56) << 7;
  constexpr uint32_t kInfinity = 0xFF << 7;
  Value* tile = inst.operands[side];
  const uint32_t low = side == 0 ? 0 : std::countr_zero(MmaShape(inst).columns);
  const BitRange in_word{low, low + bits_within(kWordBytes, tile->scalar())};
  const Type* words = tile_type(Scalar::U32, {static_cast<uint32_t>(tile->type->scalars >> in_word.count())});
  KeptTile* kept = &storage_.allocate(Scalar::U32, space_.default_layout(words), /*must_share=*/true);
  // Rows whose stride is a multiple of 1 KiB share a few sets of the cache, and would evict each other from
  // one load to the next. So rows that fill the lanes are packed as they lie, and the copy is transposed.
  const Positions along_rows = bits_along_rows(tile, kept->layout, in_word);
  const bool keeps_rows = !along_rows.empty() && along_rows.size() >= space_.lane_bits();
  Positions positions(kept->layout.size());
  std::iota(positions.begin(), positions.end(), 0);
  if (keeps_rows) positions = moved_to_front(positions, along_rows);
  const auto pack = [&](const Index& index, const Values& rare) {
    Index first(index.size());
    for (size_t i = 0; i < index.size(); ++i) first[positions[i]] = index[i];
    first.insert(first.begin() + low, in_word.count(), Bit());
    Value* word = word_of(tile, first, low);
    storage_.write(*kept, index, word);
    if (is_integer(tile->scalar())) return rare;
    Value* sizes = builder_.binary(Op::And, word, builder_.u32(0x7FFF * kTwice));
    const auto reach = [&](uint32_t least) {
      return builder_.binary(Op::Add, sizes, builder_.u32((0x8000 - least) * kTwice));
    };
    Value* is_positive = reach(1);
    Value* so_far =
        builder_.binary(Op::Or, rare[0], builder_.binary(Op::Xor, is_positive, reach(kLeastSafe)));
    return Values{builder_.binary(Op::Or, so_far, reach(kInfinity))};
  };
  const std::pair order = order_for_loading(kept->layout, keeps_rows ? Positions() : along_rows);
  const auto copy = [&] { return space_.fold(kept->layout, order.first, order.second, {rare_bits}, pack); };
  storage_.fill({&kept, 1}, [&] { rare_bits = statement(copy, /*copies_factor=*/true)[0]; });
  rare_bits = builder_.binary(Op::And, rare_bits, builder_.u32(0x8000 * kTwice));
  return keeps_rows ? transposed(*kept, positions, along_rows) : *kept;
}

/// Returns a copy in which bit `i` of an element's index has moved to `positions[i]`.
KeptTile& Distributor::transposed(KeptTile& rows, const Positions& positions, const Positions& along_rows) {
  KeptTile* copy = &storage_.allocate(rows.scalar, rows.layout, /*must_share=*/true);
  const std::pair order = order_for_loading(copy->layout, along_rows);
  storage_.fill({&copy, 1}, [&] {
    space_.for_each(copy->layout, order.first, order.second, [&](const Index& index) {
      Index source;
      for (const uint32_t position : positions) source.push_back(index[position]);
      storage_.write(*copy, index, storage_.read(rows, source));
    });
  });
  return *copy;
}

/// With a `dot`, the factors are words. `is_exact` multiplies their bf16s one by one.
Value* Distributor::add_term(Value* sum, Value* a, Value* b, std::optional<Op> dot, bool is_exact) {
  if (!dot) return builder_.binary(Op::Add, sum, builder_.binary(Op::Mul, a, b));
  if (!is_exact) {
    const Scalar own = dot == Op::Dot2Bf16       ? Scalar::F32
                       : dot == Op::Dot4I8Packed ? Scalar::I32
                                                 : Scalar::U32;
    return builder_.binary(Op::Add, sum,
                           bitcast(builder_.emit(*dot, scalar_type(own), {a, b}), sum->scalar()));
  }
  for (const auto& [op, operand] : {std::pair{Op::And, 0xFFFF0000U}, {Op::Shl, 16}}) {
    Values halves;
    for (Value* word : {a, b})
      halves.push_back(bitcast(builder_.binary(op, word, builder_.u32(operand)), Scalar::F32));
    sum = add_term(sum, halves[0], halves[1], std::nullopt, false);
  }
  return sum;
}

void Distributor::multiply(const Inst& inst) {
  const Type* type = inst.result()->type;
  const Scalar sum = widened(type->scalar);
  const size_t rank = type->shape.size();
  const BitRange columns = bits_of_axis(type, rank - 1);
  const BitRange rows = bits_of_axis(type, rank - 2);
  const BitRange batches{rows.high, bits_in(type)};
  const bool is_staged = unit_for(inst, target_) == Multiplier::Lanes;
  const std::optional<Op> dot = packed_dot_for(inst, target_);
  const uint32_t in_word = dot ? bits_within(kWordBytes, inst.operands[0]->scalar()) : 0;
  // The lanes of a GPU mostly read one element of the left factor together, so it can stay in its source's
  // order.
  const Inst* turned =
      target_.is_one_thread || kept_[inst.operands[0]] ? nullptr : inst.operands[0]->made_by(Op::Permute);
  Value* rare_bits = builder_.u32(0);
  std::array<KeptTile*, 2> factors{};
  for (size_t side = 0; side < 2 && !is_staged; ++side)
    factors[side] = dot ? &packed_factor(inst, side, rare_bits)
                        : &shared_factor((side == 0 && turned ? *turned : inst).operands[side], sum);
  Value* has_rare = builder_.boolean(false);
  if (dot == Op::Dot2Bf16)
    has_rare =
        builder_.emit(Op::SubgroupAny, has_rare->type, {builder_.binary(Op::Ne, rare_bits, builder_.u32(0))});
  const auto factor = [&](size_t side, Index inner, const Index& outer, const Index& batch) {
    inner.insert(inner.end(), outer.begin(), outer.end());
    inner.insert(inner.end(), batch.begin(), batch.end());
    if (is_staged) return builder_.convert(element(inst.operands[side], inner), sum);
    if (side == 0 && turned) inner = index_in_source(*turned, inner);
    Value* read = storage_.read(*factors[side], inner);
    return dot ? read : builder_.convert(read, sum);
  };

  const Index steps(std::countr_zero(MmaShape(inst).depth) - in_word);
  Positions step_bits(steps.size());
  std::iota(step_bits.begin(), step_bits.end(), 0);
  Value* trips = target_.is_one_thread ? depth_before_zeros(inst) : nullptr;
  if (trips)
    trips = builder_.binary(Op::Shr, builder_.binary(Op::Add, trips, builder_.u32((1U << in_word) - 1)),
                            builder_.u32(in_word));
  const auto add_products = [&](const std::vector<Index>& members, const Values& first, bool is_exact) {
    const auto add_step = [&](const Index& k, Values next) {
      std::array<std::map<std::pair<Index, Index>, Value*>, 2> known;
      for (size_t i = 0; i < members.size(); ++i) {
        const Index row = rows.of(members[i]);
        const Index column = columns.of(members[i]);
        const Index batch = batches.of(members[i]);
        Value*& a = known[0][{row, batch}];
        Value*& b = known[1][{column, batch}];
        if (!b) b = factor(1, column, k, batch);
        if (!a) a = factor(0, k, row, batch);
        next[i] = add_term(next[i], a, b, dot, is_exact);
      }
      return next;
    };
    // A staged factor is read in vectors along the depth.
    Value* own_trips = trips && dot && !is_exact
                           ? builder_.select(trips, builder_.u32(0), is_past_edge(inst, members[0]))
                           : trips;
    return space_.fold(steps, step_bits, is_staged ? kRun : 1, first, add_step, own_trips);
  };

  // The slots that are summed together are rows, as far as possible, which all use one element of the right
  // factor.
  const Index layout = layouts_.of(inst.result());
  Positions slots = space_.slots_of(layout);
  std::ranges::stable_partition(slots, [&](uint32_t slot) { return rows.contains(slot); });
  const std::span<const uint32_t> block =
      std::span(slots).first(std::min<size_t>(slots.size(), std::countr_zero(target_.accumulators)));
  KeptTile* result = target_.is_one_thread && may_update_addend(inst)
                         ? &storage_.reuse(*kept_[inst.operands[2]])
                         : &storage_.allocate(type->scalar, layout);
  const auto multiply_block = [&](const Index& corner) {
    std::vector<Index> members;
    space_.for_each(corner, block, target_.accumulators,
                    [&](const Index& index) { members.push_back(index); });
    const auto addend = [&](const Index& index) {
      return builder_.convert(element(inst.operands[2], index), sum);
    };
    const bool adds_last = dot == Op::Dot2Bf16;  // The addend may be subnormal.
    Values sums;
    for (const Index& index : members) sums.push_back(adds_last ? module_.constant(sum, 0) : addend(index));
    sums = space_.branch(
        has_rare, [&] { return add_products(members, sums, true); },
        [&] { return add_products(members, sums, false); });
    for (size_t i = 0; i < members.size(); ++i) {
      Value* whole = adds_last ? builder_.binary(Op::Add, addend(members[i]), sums[i]) : sums[i];
      storage_.write(*result, members[i], builder_.convert(whole, type->scalar));
    }
  };
  storage_.fill({&result, 1}, [&] {
    statement([&] {
      space_.for_each(layout, std::span(slots).subspan(block.size()), 1, multiply_block);
      return Values();
    });
  });
  define(inst.result(), *result);
}

}  // namespace lanework::passes
