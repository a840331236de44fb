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

bool has_types_for_tensor_cores(const Inst& mma) {
  const Scalar left = mma.operands[0]->scalar();
  const Scalar right = mma.operands[1]->scalar();
  if (is_integer(left)) return size_of(left) == 1 && size_of(right) == 1;
  return left == right && mma.result()->scalar() != Scalar::F64 &&
         (size_of(left) == 2 || (left == Scalar::F32 && mma.is_tf32));
}

}  // namespace

TensorCores unit_for(const Inst& inst, const TileTarget& target) {
  if (inst.op != Op::Mma || !has_types_for_tensor_cores(inst)) return TensorCores::None;
  const MmaShape shape(inst);
  if (shape.rows < kRowsOfAWarp || shape.columns < kFewestColumns ||
      inst.result()->type->scalars > kMostSums ||
      shape.depth * size_of(inst.operands[0]->scalar()) < kStepBytes)
    return TensorCores::None;
  return std::min(target.tensor_cores,
                  shape.rows < kRowsOfAWarpgroup ? TensorCores::Warp : TensorCores::Warpgroup);
}

ProductSurvey::ProductSurvey(const Module& module, const TileTarget& target) {
  constexpr uint64_t kMostSumsForAnInvocation = 160;
  constexpr uint64_t kFewestSumsForAnInvocation = 4;
  uint64_t wanted = 0;
  walk(module.entry().body, [&](const Inst& inst) {
    wants_whole_rows |= inst.op == Op::Reduce;
    const TensorCores unit = unit_for(inst, target);
    if (unit == TensorCores::None) return;
    products.push_back(&inst);
    const uint64_t elements = inst.result()->type->scalars;
    if (!inst.operands[2]->made_by(Op::Mma)) sums += elements;
    wants_whole_rows |= !Factor(inst, 0, unit).is_staged();
    // With two warpgroups, one can compute while the other waits for its products.
    wanted =
        std::max<uint64_t>(wanted, unit == TensorCores::Warp
                                       ? std::min<uint64_t>(elements / kFewestSumsForAnInvocation, kWarpgroup)
                                       : std::min(MmaShape(inst).rows / kRowsOfAWarpgroup, 2U) * kWarpgroup);
  });
  invocations =
      std::min<uint64_t>(std::max(wanted, std::bit_ceil(sums / kMostSumsForAnInvocation)), 4 * kWarpgroup);
}

bool ProductSurvey::leaves_room_for_another() const {
  constexpr uint64_t kRegisters = 1 << 16;
  constexpr uint64_t kOthersOfAnInvocation = 56;
  return 2 * (sums + kOthersOfAnInvocation * invocations) <= kRegisters;
}

// A warp holds blocks of 16 by 8 sums. Each four lanes share a row of one, with two columns each.
Index layout_of_sums(const Inst& mma, const IndexSpace& space, bool wants_whole_rows) {
  const Type* type = mma.result()->type;
  const BitRange rows = bits_of_axis(type, type->shape.size() - 2);
  Index layout(bits_in(type));
  uint32_t lane = 0;
  const auto give = [&](uint32_t position) { layout[position] = {space.lane(), lane++}; };
  for (const uint32_t position : {1U, 2U, rows.low, rows.low + 1, rows.low + 2}) give(position);

  // The warps take the bits that are left: the lowest of the rows and the batches, and the highest of the
  // columns.
  wants_whole_rows |= unit_for(mma, space.target()) == TensorCores::Warpgroup;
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

Factor::Factor(const Inst& mma, size_t side, TensorCores unit) : source(mma.operands[side]) {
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
  const uint32_t shortest_row = unit == TensorCores::Warpgroup ? kStepBytes : kChunkBytes;
  is_readable = (is_straight || matches(outer.count())) &&
                (!is_transposed || (size_of(type->scalar) == 2 && layout.row_bytes >= shortest_row));
}

}  // namespace lanework::passes
