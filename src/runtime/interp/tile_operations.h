// The meaning of the pure operations of the tile form.
#pragma once

#include <span>

#include "ir/module.h"
#include "runtime/interp/tile_value.h"

namespace lanework::interp {

/// Applies component-wise arithmetic to values of one size, or scalars.
TileValue compute(ir::Op op, Scalar result, std::span<const TileValue> operands);

/// Evaluates arithmetic, or an operation that makes, rearranges or multiplies tiles.
TileValue evaluate(const ir::Inst& inst, std::span<const TileValue> operands);

/// Calls `visit(number, sum)` for each element of a shape in order, where the sum is of its coordinates times
/// the strides.
template <typename Visit>
void for_each_strided(std::span<const uint32_t> shape, std::span<const uint64_t> strides, Visit visit) {
  if (shape.empty()) return visit(0, 0);
  std::vector<uint32_t> position(shape.size());
  const uint32_t row = shape.back();
  const uint64_t step = strides.back();
  uint64_t sum = 0;
  for (uint32_t number = 0;; number += row) {
    for (uint32_t i = 0; i < row; ++i) visit(number + i, sum + i * step);
    size_t axis = shape.size() - 1;
    for (; axis != 0 && ++position[axis - 1] == shape[axis - 1]; --axis) {
      position[axis - 1] = 0;
      sum -= (shape[axis - 1] - 1) * strides[axis - 1];
    }
    if (axis == 0) return;
    sum += strides[axis - 1];
  }
}

/// The strides of a shape in C order.
std::vector<uint64_t> strides_of(std::span<const uint32_t> shape);

}  // namespace lanework::interp
