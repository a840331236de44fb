// A matrix product on tensor cores. Its code is straight, since registers cannot be indexed.
#include <algorithm>

#include "passes/tile/distributor.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint32_t kAll = 1U << 31;

Index joined(Index low, const Index& middle, const Index& high) {
  low.insert(low.end(), middle.begin(), middle.end());
  low.insert(low.end(), high.begin(), high.end());
  return low;
}

}  // namespace

/// The axes of a product's sums, and the indices of the factors' elements that lead to a sum.
struct Distributor::Product {
  Product(const Inst& mma, Multiplier multiplier)
      : inst(mma),
        rows(bits_of_axis(mma.result()->type, mma.result()->type->shape.size() - 2)),
        batches{rows.high, bits_in(mma.result()->type)},
        depth_bits(std::countr_zero(MmaShape(mma).depth)),
        half_bit(bits_within(kChunkBytes, mma.operands[0]->scalar())),
        factors{Factor(mma, 0, multiplier), Factor(mma, 1, multiplier)} {}

  /// The row for the left factor, and the column for the right.
  Index across(size_t side, const Index& sum) const {
    return (side == 0 ? rows : BitRange{0, rows.low}).of(sum);
  }
  Index in_factor(size_t side, const Index& across, const Index& depth, const Index& sum) const {
    return side == 0 ? joined(depth, across, batches.of(sum)) : joined(across, depth, batches.of(sum));
  }
  uint32_t steps() const { return 1U << (depth_bits - half_bit - 1); }
  Index at_step(Index depth, uint32_t step) const {
    for (uint32_t i = half_bit + 1; i < depth_bits; ++i, step /= 2) depth[i] = {nullptr, step % 2};
    return depth;
  }

  const Inst& inst;
  BitRange rows;
  BitRange batches;
  uint32_t depth_bits;
  uint32_t half_bit;  ///< The bit of the depth that numbers the halves of a step.
  std::array<Factor, 2> factors;
};

Value* Distributor::address_in_factor(const Product& product, size_t side, Index index) {
  const Value* tile = product.inst.operands[side];
  for (; tile != product.factors[side].source; tile = tile->def->operands[0])
    index = index_in_source(*tile->def, index);
  return staged_address(tile->def->operands[0], tile->type, index);
}

/// The words that one step needs of a factor, for the block of 16 by 8 sums that starts at `sum`.
Values Distributor::fragment(const Product& product, size_t side, const Index& sum, uint32_t step) {
  Value* tile = product.inst.operands[side];
  Index across = product.across(side, sum);
  Index depth = product.at_step(depth_in_registers(product.inst, space_), step);
  for (uint32_t i = 0; i < 3; ++i) across[i] = {space_.lane(), 2 + i};
  const auto from_registers = [&] {
    Values words;
    for (uint32_t i = 0; i < (side == 0 ? 4 : 2); ++i) {
      if (side == 0) across[3] = {nullptr, i % 2};
      depth[product.half_bit] = {nullptr, side == 0 ? i / 2 : i};
      words.push_back(
          word_of(tile, product.in_factor(side, across, depth, sum), side == 0 ? 0 : across.size()));
    }
    return words;
  };
  if (!product.factors[side].is_staged()) return from_registers();

  // Each eight lanes give the rows of one of four matrices. For the right factor, two belong to the next
  // block.
  const bool has_four = across.size() > 3 && !across[3].source;
  const bool is_second = has_four && across[3].position != 0;
  const bool is_transposed = product.factors[side].is_transposed;
  across = within_run(across, 3, 0);
  depth = within_run(depth, product.half_bit, 0);
  for (uint32_t i = 0; i < 3; ++i) (is_transposed ? depth : across)[i] = {space_.lane(), i};
  depth[product.half_bit] = {space_.lane(), side == 0 ? 4U : 3U};
  if (has_four) across[3] = {space_.lane(), side == 0 ? 3U : 4U};
  const Index index = product.in_factor(side, across, depth, sum);
  const auto aspect = side == 0 ? IndexSpace::Aspect::LeftFragment : IndexSpace::Aspect::RightFragment;
  const Values words = space_.remembered(product.inst.result(), index, aspect, [&] {
    Inst* load = builder_.append(Op::LoadMatrices,
                                 {address_in_factor(product, side, index), builder_.boolean(is_transposed)});
    for (int i = 0; i < (has_four ? 4 : 2); ++i) module_.add_result(load, scalar_type(Scalar::U32));
    return load->results;
  });
  return side == 0 ? words : Values{words[is_second ? 2 : 0], words[is_second ? 3 : 1]};
}

Values Distributor::multiply_by_warps(const Product& product, const std::vector<Index>& members,
                                      Values sums) {
  const Values types{module_.constant(product.inst.operands[0]->scalar(), 0),
                     module_.constant(product.inst.operands[1]->scalar(), 0)};
  for (uint32_t step = 0; step < product.steps(); ++step) {
    for (size_t first = 0; first < members.size(); first += 4) {
      Values operands = types;
      for (const size_t side : {0, 1})
        std::ranges::copy(fragment(product, side, members[first], step), std::back_inserter(operands));
      const std::span block = std::span(sums).subspan(first, 4);
      operands.insert(operands.end(), block.begin(), block.end());
      Inst* made = builder_.append(Op::WarpMultiply, std::move(operands));
      for (Value*& sum : block) sum = module_.add_result(made, sum->type);
    }
  }
  return sums;
}

/// The operands of a GroupMultiply but its addends, for some steps of the sums that start at `sum`.
Values Distributor::factors_for_warpgroup(const Product& product, const Index& sum, uint32_t column_bits,
                                          uint32_t first_step, uint32_t steps) {
  constexpr uint32_t kRowBits = 6;
  Values operands;
  for (const size_t side : {0, 1})
    operands.push_back(module_.constant(product.inst.operands[side]->scalar(), 0));
  operands.push_back(builder_.u32(steps));
  for (const size_t side : {0, 1}) {
    const Factor& factor = product.factors[side];
    if (!factor.is_staged()) {
      operands.insert(operands.end(),
                      {builder_.u32(0), builder_.u32(0), builder_.u32(0), builder_.boolean(false)});
      continue;
    }
    const Index across = within_run(product.across(side, sum), side == 0 ? kRowBits : column_bits, 0);
    const Index first =
        product.in_factor(side, across, product.at_step(Index(product.depth_bits), first_step), sum);
    const StagedLayout layout(factor.source->type);
    operands.insert(operands.end(),
                    {address_in_factor(product, side, first), builder_.u32(layout.row_bytes),
                     builder_.u32(layout.panel_bytes), builder_.boolean(factor.is_transposed)});
  }
  for (uint32_t step = first_step; !product.factors[0].is_staged() && step < first_step + steps; ++step)
    std::ranges::copy(fragment(product, 0, sum, step), std::back_inserter(operands));
  return operands;
}

/// Each instruction makes 64 rows by up to 256 columns. If the left factor is decoded from the staging memory
/// for many columns, it goes in pieces, so that each is decoded while the last is multiplied.
Values Distributor::multiply_by_warpgroups(const Product& product, const std::vector<Index>& members,
                                           Values sums) {
  constexpr uint32_t kMostColumnBits = 8;
  constexpr uint32_t kMostPieces = 4;
  uint32_t column_bits = 3;
  while (column_bits < std::min(product.rows.low, kMostColumnBits) && !members[0][column_bits].source)
    ++column_bits;
  const size_t count = size_t{1} << column_bits >> 1;
  const bool adds = !is_constant(before_repeating(product.inst.operands[2]), 0);
  const Inst* source = fused_definition(product.inst.operands[0]);
  while (source && source->op != Op::StagedTile)
    source = source->operands.empty() ? nullptr : fused_definition(source->operands[0]);
  const bool is_in_pieces = source && !product.factors[0].is_staged() && column_bits >= 6;
  const uint32_t steps = is_in_pieces ? std::max(product.steps() / kMostPieces, 1U) : product.steps();
  for (uint32_t step = 0; step < product.steps(); step += steps) {
    for (size_t first = 0; first < members.size(); first += count) {
      Values operands = factors_for_warpgroup(product, members[first], column_bits, step, steps);
      const std::span own = std::span(sums).subspan(first, count);
      if (adds || step != 0) operands.insert(operands.end(), own.begin(), own.end());
      Inst* made = builder_.append(Op::GroupMultiply, std::move(operands));
      for (Value*& sum : own) sum = module_.add_result(made, sum->type);
      ++in_flight_;
    }
  }
  return sums;
}

Values Distributor::await_products(Values sums) {
  in_flight_ = 0;
  sums.insert(sums.begin(), builder_.u32(0));
  Inst* wait = builder_.append(Op::AwaitProducts, sums);
  for (const Value* sum : std::span(sums).subspan(1)) module_.add_result(wait, sum->type);
  return wait->results;
}

void Distributor::keep_slots(const Value* tile, const Index& layout, const std::vector<Index>& members,
                             const Values& values) {
  KeptTile& kept = storage_.allocate(tile->scalar(), layout);
  for (size_t i = 0; i < members.size(); ++i)
    storage_.write(kept, members[i], builder_.convert(values[i], tile->scalar()));
  define(tile, kept);
}

void Distributor::await_tile(const Inst& inst) {
  const Index& layout = layouts_.of(inst.result());
  std::vector<Index> members;
  Values sums;
  space_.for_each(layout, space_.slots_of(layout), kAll, [&](const Index& index) {
    sums.push_back(element(inst.operands[0], members.emplace_back(index)));
  });
  keep_slots(inst.result(), layout, members, await_products(sums));
}

void Distributor::multiply_on_tensor_cores(const Inst& inst, Multiplier unit) {
  const Product product(inst, unit);
  const Index layout = layouts_.of_sums(inst);
  // The instructions take a block's two columns first, then its two rows, and then the blocks along a row.
  Positions slots = space_.slots_of(layout);
  std::ranges::stable_partition(slots,
                                [&](uint32_t slot) { return slot == 0 || slot == product.rows.low + 3; });
  std::vector<Index> members;
  Values sums;
  space_.for_each(layout, slots, kAll, [&](const Index& index) {
    sums.push_back(builder_.convert(element(inst.operands[2], members.emplace_back(index)),
                                    widened(inst.result()->scalar())));
  });
  if (unit == Multiplier::Warp)
    return keep_slots(inst.result(), layout, members, multiply_by_warps(product, members, sums));
  sums = multiply_by_warpgroups(product, members, sums);
  // Sums in flight must stay where they are.
  if (!inst.is_async || layout != layouts_.of(inst.result())) sums = await_products(sums);
  keep_slots(inst.result(), layout, members, sums);
}

}  // namespace lanework::passes
