// Reductions and scans: first over an invocation's own slots, then over its subgroup, then over the
// subgroups.
#include <algorithm>
#include <bit>
#include <numeric>

#include "passes/tile/distributor.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// A loop combines this many slots pairwise before it adds them to its running value, which shortens its
/// chain of dependences.
constexpr uint32_t kFewestSlotsInATree = 4;
/// With more subgroups than this, shuffling their partial results is quicker than reading them all.
constexpr uint32_t kMostPartsReadAlone = 8;
/// More partial results than this are combined in two stages.
constexpr uint32_t kMostPartsInAStage = 32;

/// The one operation that a reduction's combiner applies to one of its tiles, if that is all it does to it.
std::optional<Op> simple_combiner(const Inst& reduction, size_t tile) {
  const Block& block = reduction.blocks[0];
  const Value* result = block.terminator()->operands[tile];
  const std::array pair{block.parameters[tile], block.parameters[reduction.results.size() + tile]};
  const bool is_simple =
      result->kind == Value::Kind::Result && std::ranges::is_permutation(result->def->operands, pair);
  return is_simple ? std::optional(result->def->op) : std::nullopt;
}

/// The subgroup operation that does the same, if there is one.
std::optional<Op> subgroup_form(const Inst& reduction, size_t tile) {
  for (const Op op : {Op::SubgroupAdd, Op::SubgroupMul, Op::SubgroupMin, Op::SubgroupMax, Op::SubgroupAnd,
                      Op::SubgroupOr, Op::SubgroupXor}) {
    if (combiner_of(op) == simple_combiner(reduction, tile) &&
        info(op).accepts(reduction.results[tile]->scalar()))
      return op;
  }
  return std::nullopt;
}

}  // namespace

Values Distributor::elements(std::span<Value* const> tiles, const Index& index) {
  Values values;
  for (Value* tile : tiles) values.push_back(element(tile, index));
  return values;
}

Values Distributor::combine(const Inst& inst, const Values& earlier, const Values& later) {
  const Block& block = inst.blocks[0];
  for (size_t i = 0; i < earlier.size(); ++i) {
    cloner_.values.set(block.parameters[i], earlier[i]);
    cloner_.values.set(block.parameters[earlier.size() + i], later[i]);
  }
  for (const Inst* step : std::span(block.insts).first(block.insts.size() - 1))
    cloner_.copy(*step, builder_.block());
  return singles(block.terminator()->operands);
}

/// Applies a subgroup operation that moves values. A type that subgroups lack travels as the bits of a u32.
Values Distributor::exchange(Op op, Values values, Value* operand) {
  for (Value*& value : values) {
    const Scalar scalar = value->scalar();
    const bool is_native = info(op).accepts(scalar);
    const Scalar bits = scalar == Scalar::Bool ? scalar : unsigned_of(scalar);
    Value* sent = is_native ? value : builder_.convert(bitcast(value, bits), Scalar::U32);
    value = builder_.emit(op, sent->type, operand ? Values{sent, operand} : Values{sent});
    if (!is_native) value = bitcast(builder_.convert(value, bits), scalar);
  }
  return values;
}

std::vector<KeptTile*> Distributor::allocate_results(const Inst& inst, const Index& layout, bool must_share) {
  std::vector<KeptTile*> tiles;
  for (const Value* result : inst.results)
    tiles.push_back(&storage_.allocate(result->scalar(), layout, must_share));
  return tiles;
}

/// The running values before a loop: the identities. Not every language can spell those of a minimum and a
/// maximum, which start from the first elements instead, unless the combiner uses them for another tile.
Values Distributor::starting_values(const Inst& inst, const std::function<Values()>& first) {
  Values values = elements(identities_of(inst), {});
  for (size_t i = 0; i < values.size(); ++i) {
    const std::optional<Op> op = simple_combiner(inst, i);
    if (op != Op::Min && op != Op::Max) continue;
    const Value* result = inst.blocks[0].terminator()->operands[i];
    const auto is_used_once = [&](const Value* value) { return uses_[value] == 1; };
    if (is_used_once(result) && std::ranges::all_of(result->def->operands, is_used_once))
      values[i] = first()[i];
  }
  return values;
}

Values Distributor::reduce_slots(const Inst& inst, const Index& index, std::span<const uint32_t> positions) {
  const uint32_t leaves = std::max(target_.unrolled_slots, kFewestSlotsInATree);
  const std::span in_tree = positions.first(std::min<size_t>(positions.size(), std::countr_zero(leaves)));
  const auto tree = [&](const Index& at) {
    std::vector<Values> parts;
    space_.for_each(at, in_tree, leaves,
                    [&](const Index& leaf) { parts.push_back(elements(combined_tiles(inst), leaf)); });
    for (size_t count = parts.size() / 2; count != 0; count /= 2) {
      for (size_t i = 0; i < count; ++i) parts[i] = combine(inst, parts[2 * i], parts[2 * i + 1]);
    }
    return parts[0];
  };
  if (in_tree.size() == positions.size()) return tree(index);
  const Values start = starting_values(inst, [&] { return elements(combined_tiles(inst), index); });
  return space_.fold(index, positions.subspan(in_tree.size()), 1, start,
                     [&](const Index& at, const Values& so_far) { return combine(inst, so_far, tree(at)); });
}

/// Combines the invocations of a subgroup that differ in the bits of the mask. They all get the very same
/// result.
Values Distributor::reduce_lanes(const Inst& inst, Values values, uint32_t lane_mask) {
  const uint32_t all = target_.subgroup_size - 1;
  if (lane_mask == 0) return values;
  std::vector<Op> ops;
  for (size_t i = 0; i < values.size() && lane_mask == all; ++i) {
    if (const std::optional<Op> op = subgroup_form(inst, i)) ops.push_back(*op);
  }
  if (ops.size() == values.size()) {
    for (size_t i = 0; i < ops.size(); ++i) values[i] = builder_.emit(ops[i], values[i]->type, {values[i]});
    return values;
  }
  for (uint32_t distance = 1; distance <= lane_mask; distance *= 2) {
    if ((lane_mask & distance) != 0)
      values = combine(inst, values, exchange(Op::SubgroupShuffleXor, values, builder_.u32(distance)));
  }
  if (is_single(inst.result())) return exchange(Op::SubgroupBroadcastFirst, values);
  return exchange(Op::SubgroupShuffle, values,
                  builder_.binary(Op::And, space_.lane(), builder_.u32(all & ~lane_mask)));
}

/// Combines the subgroups' partial results for one element. The bits that number them follow those of
/// `index`. With `is_across_lanes`, the lanes of a subgroup all want the same element, so each can read one
/// part.
Values Distributor::reduce_subgroups(const Inst& inst, std::span<KeptTile* const> partials,
                                     const Index& index, bool is_across_lanes) {
  Index part = index;
  Positions parts(partials[0]->layout.size() - index.size());
  std::iota(parts.begin(), parts.end(), index.size());
  is_across_lanes &= 1U << parts.size() > kMostPartsReadAlone && 1U << parts.size() <= target_.subgroup_size;
  for (uint32_t i = 0; i < parts.size(); ++i) part.push_back(is_across_lanes ? Bit{space_.lane(), i} : Bit());
  const auto read = [&](const Index& at) {
    Values values;
    for (KeptTile* partial : partials) values.push_back(storage_.read(*partial, at));
    return values;
  };
  if (is_across_lanes) return reduce_lanes(inst, read(part), (1U << parts.size()) - 1);
  return space_.fold(part, parts, target_.unrolled_slots, starting_values(inst, [&] { return read(part); }),
                     [&](const Index& at, const Values& so_far) { return combine(inst, so_far, read(at)); });
}

void Distributor::reduce(const Inst& inst) {
  const BitRange axis = bits_of_axis(inst.operands[0]->type, inst.axis);
  const Index& layout = layouts_.of(inst);
  Positions along;
  Positions across;
  for (const uint32_t slot : space_.slots_of(layout)) (axis.contains(slot) ? along : across).push_back(slot);
  const uint32_t lane_mask = space_.lane_mask(axis.of(layout));
  const auto within_subgroup = [&](const Index& index) {
    return reduce_lanes(inst, reduce_slots(inst, index, along), lane_mask % target_.subgroup_size);
  };
  const uint32_t unrolled = std::max(target_.unrolled_slots >> along.size(), 1U);

  // What is left of the axis then numbers the subgroups. Its bits go on top of the result's.
  Index subgroups;
  for (const Bit& bit : axis.of(layout)) {
    if (bit.source && 1U << bit.position >= target_.subgroup_size) subgroups.push_back(bit);
  }
  const auto of_partial = [&](Index index) {
    index.insert(index.end(), subgroups.begin(), subgroups.end());
    return index;
  };
  const auto set_scalars = [&](const Values& scalars) {
    for (size_t i = 0; i < scalars.size(); ++i) cloner_.values.set(inst.results[i], scalars[i]);
  };
  const auto write = [&](const std::vector<KeptTile*>& tiles, const Index& index, const Values& values) {
    for (size_t i = 0; i < tiles.size(); ++i) storage_.write(*tiles[i], index, values[i]);
  };
  if (subgroups.empty() && is_single(inst.result()))
    return set_scalars(statement([&] { return within_subgroup(layout); }));

  const Index result_layout = axis.removed_from(layout);
  std::vector<KeptTile*> tiles = allocate_results(inst, of_partial(result_layout), !subgroups.empty());
  storage_.fill(tiles, [&] {
    statement([&] {
      space_.for_each(layout, across, unrolled, [&](const Index& index) {
        write(tiles, of_partial(axis.removed_from(index)), within_subgroup(index));
      });
      return Values();
    });
  });
  if (1U << subgroups.size() > kMostPartsInAStage) {  // Only where there are no subgroups.
    const std::vector<KeptTile*> partials = tiles;
    subgroups.resize(subgroups.size() / 2);
    tiles = allocate_results(inst, of_partial(result_layout), /*must_share=*/true);
    storage_.fill(tiles, [&] {
      space_.for_each_slot(tiles[0]->layout, [&](const Index& index) {
        write(tiles, index, reduce_subgroups(inst, partials, index, false));
      });
    });
  }
  if (!subgroups.empty()) {
    const std::vector<KeptTile*> partials = tiles;
    const auto across_subgroups = [&](const Index& index) {
      return reduce_subgroups(inst, partials, index, (lane_mask + 1) % target_.subgroup_size == 0);
    };
    if (is_single(inst.result())) return set_scalars(across_subgroups({}));
    tiles = allocate_results(inst, result_layout);
    storage_.fill(tiles, [&] {
      space_.for_each_slot(result_layout,
                           [&](const Index& index) { write(tiles, index, across_subgroups(index)); });
    });
  }
  for (size_t i = 0; i < tiles.size(); ++i) define(inst.results[i], *tiles[i]);
}

/// The axis lies within one subgroup and its slots. Each slot is scanned across the lanes by Hillis and
/// Steele's method, and its last lane's total is carried to the next.
void Distributor::scan(const Inst& inst) {
  const BitRange axis = bits_of_axis(inst.operands[0]->type, inst.axis);
  const bool is_reversed = inst.op == Op::ReverseScan;
  Index layout(bits_in(inst.operands[0]->type));
  for (uint32_t i = 0, next = 0; i < layout.size() && next < space_.lane_bits(); ++i) {
    if (!axis.contains(i) || 1U << next < target_.subgroup_size) layout[i] = {space_.lane(), next++};
  }
  Positions along;
  Positions across;
  for (const uint32_t slot : space_.slots_of(layout)) (axis.contains(slot) ? along : across).push_back(slot);
  const uint32_t lane_mask = space_.lane_mask(axis.of(layout));
  const auto lane_with = [&](Op op, uint32_t operand) {
    return builder_.binary(op, space_.lane(), builder_.u32(operand));
  };

  const auto scan_lanes = [&](Values values) {
    for (uint32_t distance = lane_mask & -lane_mask; (lane_mask & distance) != 0; distance *= 2) {
      const Values combined = combine(inst,
                                      exchange(is_reversed ? Op::SubgroupShuffleDown : Op::SubgroupShuffleUp,
                                               values, builder_.u32(distance)),
                                      values);
      Value* position = lane_with(Op::And, lane_mask);
      Value* has_earlier = is_reversed ? builder_.binary(Op::Le, position, builder_.u32(lane_mask - distance))
                                       : builder_.binary(Op::Le, builder_.u32(distance), position);
      for (size_t i = 0; i < values.size(); ++i)
        values[i] = builder_.select(values[i], combined[i], has_earlier);
    }
    return values;
  };
  const std::vector<KeptTile*> tiles = allocate_results(inst, layout);
  const auto scan_slot = [&](Index index, const Values& before) {
    for (const uint32_t slot : is_reversed ? along : Positions()) {
      Bit& bit = index[slot];
      bit = bit.source ? Bit{builder_.emit(Op::Not, bit.source->type, {bit.source}), bit.position}
                       : Bit{nullptr, 1 - bit.position};
    }
    Values values = scan_lanes(elements(combined_tiles(inst), index));
    if (!along.empty()) values = combine(inst, before, values);
    for (size_t i = 0; i < tiles.size(); ++i) storage_.write(*tiles[i], index, values[i]);
    if (along.empty() || lane_mask == 0) return values;
    Value* first = lane_with(Op::And, (target_.subgroup_size - 1) & ~lane_mask);
    return exchange(Op::SubgroupShuffle, values,
                    builder_.binary(Op::Or, first, builder_.u32(is_reversed ? 0 : lane_mask)));
  };
  storage_.fill(tiles, [&] {
    statement([&] {
      space_.for_each(
          layout, across, std::max(target_.unrolled_slots >> along.size(), 1U), [&](const Index& index) {
            space_.fold(index, along, target_.unrolled_slots, elements(identities_of(inst), {}), scan_slot);
          });
      return Values();
    });
  });
  for (size_t i = 0; i < tiles.size(); ++i) define(inst.results[i], *tiles[i]);
}

}  // namespace lanework::passes
