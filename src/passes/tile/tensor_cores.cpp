#include "passes/tile/tensor_cores.h"

#include <algorithm>
#include <utility>

#include "passes/tile/contiguity.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint32_t kWarpgroup = 128;
constexpr uint32_t kRowsOfAWarp = 16;
constexpr uint32_t kRowsOfAWarpgroup = 64;
constexpr uint32_t kFewestColumns = 8;
constexpr uint32_t kMostSums = 1 << 16;
// For each invocation.
constexpr uint32_t kFewestSums = 4;
constexpr uint32_t kMostSumsOnTensorCores = 160;

bool has_types_for_tensor_cores(const Inst& mma) {
  const Scalar left = mma.operands[0]->scalar();
  const Scalar right = mma.operands[1]->scalar();
  if (is_integer(left)) return size_of(left) == 1 && size_of(right) == 1;
  return left == right && mma.result()->scalar() != Scalar::F64 &&
         (size_of(left) == 2 || (left == Scalar::F32 && mma.is_tf32));
}

/// An invocation's sums are as square as can be. Along an axis that is consecutive in a factor's memory it
/// has runs of them, so that it reads vectors there too.
Index layout_for_lanes(const Inst& mma, const IndexSpace& space) {
  const Type* type = mma.result()->type;
  const BitRange rows = bits_of_axis(type, type->shape.size() - 2);
  Index layout(bits_in(type));
  const uint32_t batch_bits = std::min<uint32_t>(layout.size() - rows.high, space.lane_bits());
  const std::array axes{rows, BitRange{0, rows.low}};
  std::array<uint32_t, 2> lanes{};
  for (uint32_t i = 0; i < std::min(space.lane_bits() - batch_bits, rows.high); ++i)
    ++lanes[axes[0].count() - lanes[0] >= axes[1].count() - lanes[1] ? 0 : 1];

  std::array<uint32_t, 2> next{};
  for (const size_t side : {0, 1}) {
    const bool has_runs = Factor(mma, side, Multiplier::Lanes).is_transposed;
    next[side] = axes[side].low + (has_runs ? std::min(kRunBits, axes[side].count() - lanes[side]) : 0);
  }
  uint32_t lane = 0;
  const auto give = [&](size_t side, uint32_t most) {
    for (; most != 0 && lanes[side] != 0; --most, --lanes[side])
      layout[next[side]++] = {space.lane(), lane++};
  };
  // A warp has 4 by 8 invocations, whose reads then take one cycle each.
  give(1, 3);
  give(0, UINT32_MAX);
  give(1, UINT32_MAX);
  for (uint32_t i = 0; i < batch_bits; ++i) layout[rows.high + i] = {space.lane(), lane++};
  return layout;
}

}  // namespace

Multiplier unit_for(const Inst& inst, const TileTarget& target) {
  if (inst.op != Op::Mma) return Multiplier::Plain;
  const MmaShape shape(inst);
  const uint64_t sums = inst.result()->type->scalars;
  const uint32_t size = size_of(inst.operands[0]->scalar());
  if (sums > kMostSums || sums < kWarpgroup || shape.depth * size < kStepBytes ||
      shape.columns < kFewestColumns ||
      std::ranges::any_of(
          inst.operands, [](const Value* tile) { return size_of(tile->scalar()) > kWordBytes; }) ||
      size_of(inst.operands[1]->scalar()) != size)
    return Multiplier::Plain;
  return std::min(target.multiplier, !has_types_for_tensor_cores(inst) || shape.rows < kRowsOfAWarp
                                         ? Multiplier::Lanes
                                     : shape.rows < kRowsOfAWarpgroup ? Multiplier::Warp
                                                                      : Multiplier::Warpgroup);
}

std::optional<Op> packed_dot_for(const Inst& mma, const TileTarget& target) {
  const Scalar scalar = mma.operands[0]->scalar();
  if (scalar != mma.operands[1]->scalar() || MmaShape(mma).depth * size_of(scalar) < 2 * kWordBytes ||
      size_of(widened(mma.result()->scalar())) != kWordBytes)
    return std::nullopt;
  if (scalar == Scalar::BF16 && target.has_bf16_dots) return Op::Dot2Bf16;
  if (!is_integer(scalar) || size_of(scalar) != 1 || !target.has_byte_dots) return std::nullopt;
  return scalar == Scalar::I8 ? Op::Dot4I8Packed : Op::Dot4U8Packed;
}

ProductSurvey::ProductSurvey(const Module& module, const TileTarget& target) {
  bool has_bulk_copies = false;
  walk(module.entry().body, [&](const Inst& inst) {
    has_bulk_copies |= inst.op == Op::OpenRing;
    wants_whole_rows |= inst.op == Op::Reduce;
    if (unit_for(inst, target) != Multiplier::Plain) products.push_back(&inst);
  });
  // Those on tensor cores come first, and decide alone if there are any.
  const auto is_on_tensor_cores = [&](const Inst* product) {
    return unit_for(*product, target) > Multiplier::Lanes;
  };
  const auto others = std::ranges::stable_partition(products, is_on_tensor_cores);
  const bool has_tensor_products = others.size() != products.size();
  uint64_t wanted = 0;
  for (const Inst* product :
       std::span(products.begin(), has_tensor_products ? others.begin() : products.end())) {
    const Multiplier unit = unit_for(*product, target);
    const uint64_t elements = product->result()->type->scalars;
    if (!product->operands[2]->made_by(Op::Mma)) sums += elements;
    has_warpgroups |= unit == Multiplier::Warpgroup;
    wants_whole_rows |= !Factor(*product, 0, unit).is_staged();
    // With two warpgroups, one can compute or copy while the other waits for its products.
    const bool only_multiplies = has_bulk_copies && products.size() == 1 && !wants_whole_rows;
    const uint64_t warpgroups =
        std::min(MmaShape(*product).rows / kRowsOfAWarpgroup, only_multiplies ? 1U : 2U);
    wanted = std::max(wanted, unit == Multiplier::Warpgroup
                                  ? warpgroups * kWarpgroup
                                  : std::min<uint64_t>(elements / kFewestSums, kWarpgroup));
  }
  const uint64_t most_sums = has_tensor_products ? kMostSumsOnTensorCores : target.accumulators;
  invocations = std::min<uint64_t>(std::max(wanted, std::bit_ceil(sums / most_sums)), 4 * kWarpgroup);
}

bool ProductSurvey::registers_hold(uint32_t workgroups) const {
  constexpr uint64_t kRegisters = 1 << 16;
  constexpr uint64_t kOthersOfAnInvocation = 56;
  return workgroups * (sums + kOthersOfAnInvocation * invocations) <= kRegisters;
}

// A warp holds blocks of 16 by 8 sums. Each four lanes share a row of one, with two columns each.
Index layout_of_sums(const Inst& mma, const IndexSpace& space, bool wants_whole_rows) {
  if (unit_for(mma, space.target()) == Multiplier::Lanes) return layout_for_lanes(mma, space);
  const Type* type = mma.result()->type;
  const BitRange rows = bits_of_axis(type, type->shape.size() - 2);
  Index layout(bits_in(type));
  uint32_t lane = 0;
  const auto give = [&](uint32_t position) { layout[position] = {space.lane(), lane++}; };
  for (const uint32_t position : {1U, 2U, rows.low, rows.low + 1, rows.low + 2}) give(position);

  // The warps take the bits that are left: the lowest of the rows and the batches, and the highest of the
  // columns.
  wants_whole_rows |= unit_for(mma, space.target()) == Multiplier::Warpgroup;
  BitRange free_columns{3, rows.low};
  BitRange free_rows{rows.low + 4, rows.high};
  BitRange free_batches{rows.high, bits_in(type)};
  while (lane < space.lane_bits() && free_columns.count() + free_rows.count() + free_batches.count() != 0) {
    const bool is_tall = free_batches.count() == 0 && free_rows.count() + 1 >= free_columns.count();
    if (free_rows.count() != 0 && (wants_whole_rows || is_tall)) {
      give(free_rows.low++);
    } else {
      give(free_batches.count() != 0 ? free_batches.low++ : --free_columns.high);
    }
  }
  return layout;
}

Index depth_in_registers(const Inst& mma, const IndexSpace& space) {
  Index depth(std::countr_zero(MmaShape(mma).depth));
  const uint32_t in_word = bits_within(kWordBytes, mma.operands[0]->scalar());
  depth[in_word] = {space.lane(), 0};
  depth[in_word + 1] = {space.lane(), 1};
  return depth;
}

StagedLayout::StagedLayout(const Type* tile)
    : size_bits(std::countr_zero(size_of(tile->scalar))),
      column_bits(size_bits + std::countr_zero(tile->shape[innermost_axis(tile)])),
      row_bytes(std::min(1U << column_bits, 128U)),
      panel_bytes((tile->scalars << size_bits >> column_bits) * row_bytes) {}

Value* StagedLayout::offset_of(const Index& index, const IndexSpace& space, uint32_t unit_bits) const {
  constexpr uint32_t kChunkBits = 4;
  constexpr uint32_t kLineBits = 7;
  const uint32_t row_bits = std::countr_zero(row_bytes);
  Index address(size_bits);
  address.insert(address.end(), index.begin(), index.end());
  std::rotate(address.begin() + row_bits, address.begin() + column_bits, address.end());
  address = within_run(address, 2, 0);
  address.resize(std::max<size_t>(address.size(), 2 * kLineBits));

  Index chunk(address.size());
  Index swizzle(address.size());
  for (uint32_t i = kChunkBits; i < row_bits; ++i) {
    chunk[i] = std::exchange(address[i], {});
    swizzle[i] = address[i - kChunkBits + kLineBits];
  }
  const auto number = [&](const Index& bits) {
    return space.number(BitRange{0, unit_bits}.removed_from(bits));
  };
  Builder& builder = space.builder();
  Value* plain = number(chunk);
  Value* swizzled = builder.binary(Op::Xor, plain, number(swizzle));
  return builder.binary(Op::Add, swizzled, number(address));
}

Factor::Factor(const Inst& mma, size_t side, Multiplier unit) : source(mma.operands[side]) {
  // The bits of the factor's last two axes are traced to their positions in the source.
  const Type* type = source->type;
  const BitRange outer = bits_of_axis(type, type->shape.size() - 2);
  Index bits;
  for (uint32_t i = 0; i < bits_in(type); ++i) bits.push_back({nullptr, i});
  Index straight = BitRange{0, outer.high}.of(bits);
  for (; source->made_by(Op::Reshape) || source->made_by(Op::Permute); source = source->def->operands[0])
    bits = index_in_source(*source->def, bits);
  if (!is_tile(source)) return;

  const StagedLayout layout(source->type);
  const auto matches = [&](uint32_t column_bits) {
    return layout.column_bits == layout.size_bits + column_bits &&
           BitRange{0, outer.high}.of(bits) == straight;
  };
  const bool is_straight = matches(outer.low);
  std::rotate(straight.begin(), straight.begin() + outer.low, straight.end());
  is_transposed = is_straight == (side == 1);
  const uint32_t shortest_row = unit == Multiplier::Warpgroup ? kStepBytes : kChunkBytes;
  is_readable = unit == Multiplier::Lanes ||
                ((is_straight || matches(outer.count())) &&
                 (!is_transposed || (size_of(type->scalar) == 2 && layout.row_bytes >= shortest_row)));
}

}  // namespace lanework::passes
