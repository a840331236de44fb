#include "runtime/interp/tile_operations.h"

#include <algorithm>
#include <bit>

#include "ir/evaluate.h"
#include "ir/expand.h"
#include "ir/tiles.h"

namespace lanework::interp {
namespace {

using ir::Op;

/// Evaluates each primitive of a formula on whole tiles.
class TileArithmetic final : public ir::Arithmetic {
 public:
  ir::Term add(TileValue value) {
    values_.push_back(std::move(value));
    return {values_.back().scalar(), values_.size() - 1};
  }
  const TileValue& operator[](ir::Term term) const { return values_[term.handle]; }

  ir::Term constant(Scalar scalar, Bits bits) override { return add(TileValue::of(scalar, bits)); }

  ir::Term apply(Op op, Scalar result, std::span<const ir::Term> operands) override {
    uint32_t count = 1;
    for (const ir::Term operand : operands) count = std::max(count, (*this)[operand].count());
    std::array<TileValue, 3> columns;
    for (size_t i = 0; i < operands.size(); ++i) {
      const TileValue& given = (*this)[operands[i]];
      columns[i] = given.count() == count ? given : given.gather(count, [](uint32_t) { return 0; });
    }
    std::fill(columns.begin() + std::ssize(operands), columns.end(), columns[0]);
    const TileValue made(result, count);
    ir::column_function(op, operands[0].scalar, result)(made.words(), columns[0].words(), columns[1].words(),
                                                        columns[2].words(), count, count);
    return add(made);
  }

 private:
  std::vector<TileValue> values_;
};

/// A Bitcast that changes the size of the elements.
TileValue repack(const TileValue& source, const ir::Type* type) {
  const uint32_t from = bits_in(source.scalar());
  const uint32_t to = bits_in(type->scalar);
  TileValue made(type);
  for (uint64_t bit = 0; bit < uint64_t{from} * source.count(); bit += std::min(from, to)) {
    const Bits part = source[bit / from] >> bit % from << bit % to;
    made.set(bit / to, made[bit / to] | (part & all_ones(type->scalar)));
  }
  return made;
}

TileValue rearrange(const ir::Inst& inst, std::span<const TileValue> operands) {
  const std::vector<uint32_t>& from = inst.operands[0]->type->shape;
  const std::vector<uint32_t>& to = inst.result()->type->shape;
  const std::vector<uint64_t> own = strides_of(from);
  std::vector<uint64_t> strides(to.size());
  uint64_t start = 0;
  for (size_t axis = 0; axis < from.size(); ++axis) {
    strides[axis] = inst.op == Op::Permute ? own[inst.cases[0][axis]] : from[axis] == 1 ? 0 : own[axis];
    if (inst.op == Op::Slice) start += operands[axis + 1][0] * to[axis] % from[axis] * own[axis];
  }
  if (operands[0].count() == 1) return operands[0].gather(inst.result()->type->scalars, std::identity());
  TileValue made(inst.result()->type);
  for_each_strided(to, strides,
                   [&](uint32_t number, uint64_t offset) { made.set(number, operands[0][start + offset]); });
  return made;
}

TileValue concatenate(const ir::Inst& inst, std::span<const TileValue> halves) {
  const std::vector<uint32_t>& shape = inst.operands[0]->type->shape;
  const uint32_t run = shape[inst.axis] * strides_of(shape)[inst.axis];
  TileValue made(inst.result()->type);
  for (uint32_t i = 0; i < made.count(); ++i) made.set(i, halves[i / run % 2][i / (2 * run) * run + i % run]);
  return made;
}

template <typename T, typename Word>
TileValue multiply_as(Scalar scalar, const ir::MmaShape& shape, std::span<const TileValue> operands) {
  std::array<std::vector<T>, 3> numbers;
  for (size_t i = 0; i < 3; ++i) {
    const TileValue wide = compute(Op::Convert, scalar, operands.subspan(i, 1));
    numbers[i].resize(wide.count());
    for (uint32_t k = 0; k < wide.count(); ++k) numbers[i][k] = std::bit_cast<T>(static_cast<Word>(wide[k]));
  }
  auto& [left, right, sums] = numbers;
  for (size_t row = 0; row < size_t{shape.batches} * shape.rows; ++row) {
    for (size_t k = 0; k < shape.depth; ++k) {
      const T factor = left[row * shape.depth + k];
      const T* others = &right[(row / shape.rows * shape.depth + k) * shape.columns];
      for (size_t column = 0; column < shape.columns; ++column)
        sums[row * shape.columns + column] += factor * others[column];
    }
  }
  TileValue made(scalar, sums.size());
  for (uint32_t i = 0; i < made.count(); ++i) made.set(i, std::bit_cast<Word>(sums[i]));
  return made;
}

TileValue multiply(const ir::Inst& inst, std::span<const TileValue> operands) {
  const Scalar result = inst.result()->scalar();
  const Scalar wide = widened(result);
  const auto in_wide = !is_float(wide)       ? multiply_as<uint32_t, uint32_t>
                       : wide == Scalar::F32 ? multiply_as<float, uint32_t>
                                             : multiply_as<double, uint64_t>;
  return compute(Op::Convert, result, std::array{in_wide(wide, ir::MmaShape(inst), operands)});
}

}  // namespace

std::vector<uint64_t> strides_of(std::span<const uint32_t> shape) {
  std::vector<uint64_t> strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  return strides;
}

TileValue compute(Op op, Scalar result, std::span<const TileValue> operands) {
  TileArithmetic arithmetic;
  std::vector<ir::Operand> terms;
  for (const TileValue& operand : operands)
    terms.push_back({ir::scalar_type(operand.scalar()), {arithmetic.add(operand)}});
  return arithmetic[expand(arithmetic, op, ir::scalar_type(result), terms)[0]];
}

TileValue evaluate(const ir::Inst& inst, std::span<const TileValue> operands) {
  const ir::Type* type = inst.result()->type;
  switch (inst.op) {
    case Op::Iota: {
      TileValue numbers(type);
      for (uint32_t i = 0; i < numbers.count(); ++i) numbers.set(i, wrap_to(type->scalar, i));
      return numbers;
    }
    case Op::Name:
    case Op::Table:
    case Op::Reshape: return operands[0];
    case Op::Extract:
      return TileValue::of(type->scalar,
                           operands[1][0] < operands[0].count() ? operands[0][operands[1][0]] : 0);
    case Op::Broadcast:
    case Op::Permute:
    case Op::Slice: return rearrange(inst, operands);
    case Op::Concat: return concatenate(inst, operands);
    case Op::Mma: return multiply(inst, operands);
    default: break;
  }
  if (inst.op == Op::Bitcast && operands[0].count() != type->scalars) return repack(operands[0], type);
  TileValue made = compute(inst.op, type->scalar, operands);
  return made.count() == type->scalars ? made : made.gather(type->scalars, [](uint32_t) { return 0; });
}

}  // namespace lanework::interp
