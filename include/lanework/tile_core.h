// The implementation layer under lanework/tile.h. Only Shape and Storage are public API.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <source_location>
#include <span>
#include <string_view>

#include "lanework/reflection.h"

#pragma GCC visibility push(default)

namespace lanework::tile {

/// A tensor's element type in memory. A kernel sees F32, F16, BF16, E4M3 and E5M2 as `float`, and I32, I16,
/// U16, I8 and U8 as `int32_t`.
using Storage = ScalarType;

/// A tile's extents, which are powers of two. A scalar has none.
struct Shape {
  static constexpr uint32_t kMostAxes = 4;
  static constexpr uint32_t kMostElements = 1 << 16;

  uint32_t rank = 0;
  std::array<uint32_t, kMostAxes> extents{};

  constexpr bool operator==(const Shape&) const = default;

  constexpr uint64_t size() const {
    uint64_t product = 1;
    for (uint32_t axis = 0; axis < rank; ++axis) product *= extents[axis];
    return product;
  }
  /// Returns the extent of the axis `count` places before the last, or 1 if there is no such axis.
  constexpr uint32_t from_end(uint32_t count) const { return count < rank ? extents[rank - 1 - count] : 1; }
};

namespace detail {

template <uint32_t... kExtents>
constexpr Shape kShapeOf{sizeof...(kExtents), {kExtents...}};

/// Returns the broadcast of two shapes by NumPy's rule, assuming that they are compatible.
constexpr Shape joined(Shape a, Shape b) {
  Shape shape{std::max(a.rank, b.rank)};
  for (uint32_t i = 0; i < shape.rank; ++i)
    shape.extents[shape.rank - 1 - i] = std::max(a.from_end(i), b.from_end(i));
  return shape;
}

constexpr bool broadcasts(Shape from, Shape to) {
  for (uint32_t i = 0; i < from.rank; ++i) {
    if (from.from_end(i) != 1 && from.from_end(i) != to.from_end(i)) return false;
  }
  return from.rank <= to.rank;
}

constexpr Shape collapsed(Shape shape, uint32_t axis) {
  shape.extents[axis] = 1;
  return shape;
}

constexpr Shape doubled(Shape shape) {
  shape.extents[shape.rank - 1] *= 2;
  return shape;
}

template <uint32_t... kAxes>
constexpr Shape permuted(Shape shape) {
  return {shape.rank, {shape.extents[kAxes]...}};
}

using Where = std::source_location;

enum class Operation : uint8_t {
  // Elementwise operations.
  Add,
  Sub,
  Mul,
  Div,
  Rem,
  Min,
  Max,
  Lt,
  Le,
  Gt,
  Ge,
  Eq,
  Ne,
  And,
  Or,
  Not,
  Neg,
  Abs,
  Floor,
  Sqrt,
  Rsqrt,
  Exp,
  Log,
  Tanh,
  Round,
  Shl,
  Shr,
  Dot4,
  Select,
  Bitcast,
  Convert,
  // Other operations. `record`'s `number` argument holds a constant's value, a Storage, a tensor's index,
  // an axis, or a list of axes as digits in base kMostAxes.
  Constant,
  Iota,
  Broadcast,
  Reshape,
  Permute,
  Narrow,
  Unpack,
  BlockId,
  BlockCount,
  Parameter,
  Extent,
  SumAlong,
  MaxAlong,
  MinAlong,
  Matmul,
  Load,
  Store,
  Gather,
  Scatter,
  Declare,
  Assign,
  Loop,
  EndLoop,
  Leave,
  If,
  Else,
  EndIf,
};

/// Refers to an operation or a tensor of the kernel that this thread is recording.
struct Node {
  uint64_t recording = 0;
  uint32_t number = 0;
};

/// Appends an operation to the recording. An elementwise operation broadcasts its operands to `shape`.
Node record(Operation operation, ScalarType type, Shape shape, std::span<const Node> operands, double number,
            Where where);
/// Returns the current value if the node is a variable, and otherwise the node itself.
Node snapshot(Node node, Where where);
Node declare_tensor(std::string_view name, Storage storage, ScalarType type, uint32_t rank, bool is_writable,
                    Where where);
/// `place` has the offset of the first element, then the extents, and then the strides.
Node declare_view(uint32_t tensor, std::span<const Node> place, Where where);
/// Returns a tensor's index. The tensor must belong to the kernel that is being recorded.
uint32_t number_of(Node tensor, Where where);
Node declare_parameter(std::string_view name, ScalarType type, Where where);

}  // namespace detail
}  // namespace lanework::tile

#pragma GCC visibility pop
