// The tile language: kernels written as operations on whole tiles. docs/tile.md is the manual.
//
//   Module scale = Module::from_tiles("scale", [] {
//     const auto x = tile::input<float, 1>("x");
//     const auto y = tile::output<float, 1>("y");
//     store(y, {tile::bid(0)}, load<256>(x, {tile::bid(0)}) * tile::parameter<float>("factor"));
//   });
//
// The body runs once, to record its tile operations. Each block of a dispatch then executes the recording.
#pragma once

#include <bit>
#include <concepts>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "lanework/lanework.h"
#include "lanework/tile_core.h"

namespace lanework::tile {

template <typename T>
concept Element = std::same_as<T, float> || std::same_as<T, int32_t> || std::same_as<T, bool>;

template <Element T, Shape kShape>
class TileOf;

template <Element T, uint32_t... kExtents>
using Tile = TileOf<T, detail::kShapeOf<kExtents...>>;
using Index = Tile<int32_t>;

namespace detail {

template <Element T>
constexpr ScalarType kTypeOf = std::same_as<T, float>  ? ScalarType::F32
                               : std::same_as<T, bool> ? ScalarType::Bool
                                                       : ScalarType::I32;

template <typename T>
concept AnyTile = requires {
  T::kShape;
  typename T::Element;
};
template <typename T>
concept Operand = AnyTile<T> || std::is_arithmetic_v<T>;

template <Operand T>
constexpr Shape shape_of() {
  if constexpr (AnyTile<T>) return T::kShape;
  return {};
}

/// Returns an operand's node. A plain number becomes a constant of the other operand's element type, `T`.
template <Element T, Operand From>
Node node_of(const From& operand, Where where) {
  if constexpr (AnyTile<From>) {
    static_assert(std::same_as<typename From::Element, T>, "the tiles' element types differ; use astype");
    return snapshot(operand.node(), where);
  } else {
    static_assert(std::same_as<T, float> || std::is_integral_v<From>, "a fraction beside a tile of integers");
    return record(Operation::Constant, kTypeOf<T>, {}, {}, static_cast<double>(operand), where);
  }
}

template <Element T, Shape kShape>
TileOf<T, kShape> make(Operation operation, std::initializer_list<Node> operands, Where where,
                       double number = 0) {
  return TileOf<T, kShape>(
      record(operation, kTypeOf<T>, kShape, {operands.begin(), operands.size()}, number, where));
}

template <Operand... Operands>
constexpr Shape common_shape() {
  constexpr Shape kShape = [] {
    Shape shape;
    ((shape = joined(shape, shape_of<Operands>())), ...);
    return shape;
  }();
  static_assert((broadcasts(shape_of<Operands>(), kShape) && ...), "the tiles' shapes do not broadcast");
  return kShape;
}

/// Deduces a binary operation's element type: that of the first tile operand, or for two plain numbers,
/// int32_t if both are integers and float otherwise.
template <Operand A, Operand B>
auto element_of() {
  if constexpr (AnyTile<A>) {
    return typename A::Element();
  } else if constexpr (AnyTile<B>) {
    return typename B::Element();
  } else {
    return std::conditional_t<std::is_integral_v<std::common_type_t<A, B>>, int32_t, float>();
  }
}

template <Operation kOperation, Operand A, Operand B>
auto binary(const A& a, const B& b, Where where) {
  using T = decltype(element_of<A, B>());
  constexpr bool kIsLogic = kOperation == Operation::And || kOperation == Operation::Or;
  constexpr bool kShifts = kOperation == Operation::Shl || kOperation == Operation::Shr;
  static_assert(kIsLogic || !std::same_as<T, bool>, "only & | ! and where take tiles of bool");
  static_assert(!(kIsLogic || kShifts) || !std::same_as<T, float>, "& | << and >> take no floats");
  constexpr bool kCompares = kOperation >= Operation::Lt && kOperation <= Operation::Ne;
  return make<std::conditional_t<kCompares, bool, T>, common_shape<A, B>()>(
      kOperation, {node_of<T>(a, where), node_of<T>(b, where)}, where);
}

inline void effect(Operation operation, std::initializer_list<Node> operands, Where where) {
  record(operation, ScalarType::Bool, {}, {operands.begin(), operands.size()}, 0, where);
}

}  // namespace detail

/// An immutable tile of values; see Variable for a mutable one. Operators broadcast as in NumPy.
template <tile::Element T, Shape kOwnShape>
class TileOf {
  static_assert(kOwnShape.size() <= Shape::kMostElements && std::has_single_bit(kOwnShape.size()),
                "a tile's extents must be powers of two, with at most 65,536 elements in all");
  using Where = detail::Where;
  using Operation = detail::Operation;

 protected:
  /// Captures an operand's source location. Operators cannot have default arguments, but this implicit
  /// conversion can.
  struct Located {
    Located(const TileOf& operand, Where place = Where::current()) : tile(operand), where(place) {}
    const TileOf& tile;
    Where where;
  };

 public:
  using Element = T;
  static constexpr Shape kShape = kOwnShape;

  /// Fills the tile with one number.
  template <typename Number>
    requires std::is_arithmetic_v<Number>
  TileOf(Number number, Where where = Where::current())
      : TileOf(detail::make<T, kShape>(Operation::Broadcast, {detail::node_of<T>(number, where)}, where)) {}
  explicit TileOf(detail::Node node) : node_(node) {}
  TileOf(const TileOf& other, Where where = Where::current()) : node_(detail::snapshot(other.node_, where)) {}
  TileOf& operator=(const TileOf&) = delete;

  detail::Node node() const { return node_; }

  // NOLINTBEGIN(bugprone-macro-parentheses)
#define LANEWORK_TILE_OPERATOR(symbol, name)                    \
  template <detail::Operand Other>                              \
  friend auto operator symbol(Located a, const Other& b) {      \
    return detail::binary<Operation::name>(a.tile, b, a.where); \
  }                                                             \
  template <typename Number>                                    \
    requires std::is_arithmetic_v<Number>                       \
  friend auto operator symbol(Number a, Located b) {            \
    return detail::binary<Operation::name>(a, b.tile, b.where); \
  }
  // NOLINTEND(bugprone-macro-parentheses)
  LANEWORK_TILE_OPERATOR(+, Add)
  LANEWORK_TILE_OPERATOR(-, Sub)
  LANEWORK_TILE_OPERATOR(*, Mul)
  LANEWORK_TILE_OPERATOR(/, Div)
  LANEWORK_TILE_OPERATOR(%, Rem)
  LANEWORK_TILE_OPERATOR(<, Lt)
  LANEWORK_TILE_OPERATOR(<=, Le)
  LANEWORK_TILE_OPERATOR(>, Gt)
  LANEWORK_TILE_OPERATOR(>=, Ge)
  LANEWORK_TILE_OPERATOR(&, And)
  LANEWORK_TILE_OPERATOR(|, Or)
  LANEWORK_TILE_OPERATOR(<<, Shl)
  LANEWORK_TILE_OPERATOR(>>, Shr)
#undef LANEWORK_TILE_OPERATOR

  friend TileOf operator-(Located a)
    requires(!std::same_as<T, bool>)
  {
    return detail::make<T, kShape>(Operation::Neg, {a.tile.node_}, a.where);
  }
  friend TileOf operator!(Located a)
    requires std::same_as<T, bool>
  {
    return detail::make<T, kShape>(Operation::Not, {a.tile.node_}, a.where);
  }

 private:
  detail::Node node_;
};

// These two are free templates because C++20 would otherwise use rewritten candidates. They record no source
// location, since a comparison cannot cause a finding.
template <detail::Operand A, detail::Operand B>
  requires(detail::AnyTile<A> || detail::AnyTile<B>)
auto operator==(const A& a, const B& b) {
  return detail::binary<detail::Operation::Eq>(a, b, {});
}
template <detail::Operand A, detail::Operand B>
  requires(detail::AnyTile<A> || detail::AnyTile<B>)
auto operator!=(const A& a, const B& b) {
  return detail::binary<detail::Operation::Ne>(a, b, {});
}

/// A tile that can be assigned to, which is how a value is carried across loop iterations or out of a branch.
template <Element T, Shape kShape>
class Variable : public TileOf<T, kShape> {
  using Value = TileOf<T, kShape>;
  using Operation = detail::Operation;

 public:
  Variable(const Value& first, detail::Where where = detail::Where::current())
      : Value(detail::record(Operation::Declare, detail::kTypeOf<T>, kShape, std::array{first.node()}, 0,
                             where)) {}
  Variable(const Variable& other) : Variable(static_cast<const Value&>(other)) {}

  Variable& operator=(const Variable& other) { return *this = Value(other); }
  template <detail::Operand Other>
  Variable& operator=(const Other& value) {
    static_assert(detail::broadcasts(detail::shape_of<Other>(), kShape),
                  "the value does not fit the variable's shape");
    const detail::Node next =
        detail::make<T, kShape>(Operation::Broadcast, {detail::node_of<T>(value, {})}, {}).node();
    detail::effect(Operation::Assign, {this->node(), next}, {});
    return *this;
  }
  template <detail::Operand Other>
  friend void operator+=(Variable& variable, const Other& value) {
    variable = detail::binary<Operation::Add>(variable, value, {});
  }
};

template <Element T, Shape kShape>
Variable(const TileOf<T, kShape>&) -> Variable<T, kShape>;

// Each function's last argument is the caller's source location, for findings and traces.
#define LANEWORK_HERE detail::Where where = detail::Where::current()

// Kernel arguments.

/// An array whose extents are known only when the kernel runs. It is in C order, unless it is a `view`.
template <Element T, uint32_t kRank, bool kIsWritable>
class Tensor {
  static_assert(kRank >= 1 && kRank <= Shape::kMostAxes && !std::same_as<T, bool>,
                "a tensor has one to four axes of numbers");

 public:
  Tensor(std::string_view name, Storage storage, detail::Where where)
      : node_(detail::declare_tensor(name, storage, detail::kTypeOf<T>, kRank, kIsWritable, where)) {}
  explicit Tensor(detail::Node node) : node_(node) {}

  template <uint32_t kAxis>
  Index extent(LANEWORK_HERE) const {
    static_assert(kAxis < kRank, "the tensor has no such axis");
    return detail::make<int32_t, Shape{}>(detail::Operation::Extent, {}, where,
                                          number(where) * Shape::kMostAxes + kAxis);
  }
  uint32_t number(detail::Where where) const { return detail::number_of(node_, where); }

 private:
  detail::Node node_;
};

template <Element T>
constexpr Storage kOwnStorage = std::same_as<T, float> ? Storage::F32 : Storage::I32;

template <Element T, uint32_t kRank>
Tensor<T, kRank, false> input(std::string_view name, Storage storage = kOwnStorage<T>, LANEWORK_HERE) {
  return {name, storage, where};
}
/// Declares a writable tensor. The kernel may also read it.
template <Element T, uint32_t kRank>
Tensor<T, kRank, true> output(std::string_view name, Storage storage = kOwnStorage<T>, LANEWORK_HERE) {
  return {name, storage, where};
}
/// Sees a tensor's memory with other extents and strides, from the element at offset `first`.
template <Element T, uint32_t kOwnRank, bool kIsWritable, size_t kRank>
Tensor<T, kRank, kIsWritable> view(const Tensor<T, kOwnRank, kIsWritable>& tensor, const Index& first,
                                   const Index (&extents)[kRank], const Index (&strides)[kRank],
                                   LANEWORK_HERE) {
  std::array<detail::Node, 1 + 2 * kRank> place{first.node()};
  for (size_t axis = 0; axis < kRank; ++axis) {
    place[1 + axis] = extents[axis].node();
    place[1 + kRank + axis] = strides[axis].node();
  }
  return Tensor<T, kRank, kIsWritable>(detail::declare_view(tensor.number(where), place, where));
}
template <Element T>
Tile<T> parameter(std::string_view name, LANEWORK_HERE) {
  static_assert(!std::same_as<T, bool>, "a parameter is a number");
  return Tile<T>(detail::declare_parameter(name, detail::kTypeOf<T>, where));
}

/// `bid` returns this block's index along an axis of the dispatch, and `num_blocks` the number of blocks.
inline Index bid(uint32_t axis, LANEWORK_HERE) {
  return detail::make<int32_t, Shape{}>(detail::Operation::BlockId, {}, where, axis);
}
inline Index num_blocks(uint32_t axis, LANEWORK_HERE) {
  return detail::make<int32_t, Shape{}>(detail::Operation::BlockCount, {}, where, axis);
}

// Making and shaping tiles.

/// Returns a tile that holds 0, 1, 2, ... in C order.
template <uint32_t... kExtents>
Tile<int32_t, kExtents...> iota(LANEWORK_HERE) {
  return detail::make<int32_t, detail::kShapeOf<kExtents...>>(detail::Operation::Iota, {}, where);
}

template <uint32_t... kExtents, Element T, Shape kShape>
Tile<T, kExtents...> broadcast(const TileOf<T, kShape>& tile, LANEWORK_HERE) {
  static_assert(detail::broadcasts(kShape, detail::kShapeOf<kExtents...>),
                "the tile does not broadcast to that shape");
  return detail::make<T, detail::kShapeOf<kExtents...>>(detail::Operation::Broadcast, {tile.node()}, where);
}

template <uint32_t... kExtents, Element T, Shape kShape>
Tile<T, kExtents...> reshape(const TileOf<T, kShape>& tile, LANEWORK_HERE) {
  static_assert(kShape.size() == detail::kShapeOf<kExtents...>.size(),
                "that shape has another number of elements");
  return detail::make<T, detail::kShapeOf<kExtents...>>(detail::Operation::Reshape, {tile.node()}, where);
}

/// Axis i of the result is the tile's axis `kAxes[i]`.
template <uint32_t... kAxes, Element T, Shape kShape>
auto permute(const TileOf<T, kShape>& tile, LANEWORK_HERE) {
  static_assert(sizeof...(kAxes) == kShape.rank && ((1U << kAxes) | ...) + 1 == 1U << kShape.rank,
                "each of the tile's axes must be named once");
  uint32_t digits = 0;
  ((digits = digits * Shape::kMostAxes + kAxes), ...);
  return detail::make<T, detail::permuted<kAxes...>(kShape)>(detail::Operation::Permute, {tile.node()}, where,
                                                             digits);
}

/// Rounds each element to what a narrower storage can hold.
template <Shape kShape>
TileOf<float, kShape> rounded(const TileOf<float, kShape>& tile, Storage storage, LANEWORK_HERE) {
  return detail::make<float, kShape>(detail::Operation::Narrow, {tile.node()}, where,
                                     static_cast<int>(storage));
}

/// Reads each integer as two floats of a 16-bit storage, the lower half first. That doubles the last axis.
template <Shape kShape>
TileOf<float, detail::doubled(kShape)> unpack(const TileOf<int32_t, kShape>& tile, Storage storage,
                                              LANEWORK_HERE) {
  return detail::make<float, detail::doubled(kShape)>(detail::Operation::Unpack, {tile.node()}, where,
                                                      static_cast<int>(storage));
}

template <Element To, Element T, Shape kShape>
TileOf<To, kShape> bitcast(const TileOf<T, kShape>& tile, LANEWORK_HERE) {
  static_assert(!std::same_as<T, bool> && !std::same_as<To, bool>, "a bool has no bits to cast");
  return detail::make<To, kShape>(detail::Operation::Bitcast, {tile.node()}, where);
}

template <Element To, Element T, Shape kShape>
TileOf<To, kShape> astype(const TileOf<T, kShape>& tile, LANEWORK_HERE) {
  return detail::make<To, kShape>(detail::Operation::Convert, {tile.node()}, where);
}

// Arithmetic.

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LANEWORK_TILE_FUNCTION(function, name)                                         \
  template <Shape kShape>                                                              \
  TileOf<float, kShape> function(const TileOf<float, kShape>& tile, LANEWORK_HERE) {   \
    return detail::make<float, kShape>(detail::Operation::name, {tile.node()}, where); \
  }
/// Defines a reduction along one axis, whose extent becomes 1, and an overload that reduces the whole tile to
/// a scalar.
#define LANEWORK_TILE_REDUCTION(function, name)                                                             \
  template <uint32_t kAxis, Element T, Shape kShape>                                                        \
  auto function(const TileOf<T, kShape>& tile, LANEWORK_HERE) {                                             \
    static_assert(kAxis < kShape.rank && !std::same_as<T, bool>, "expected an axis of a tile of numbers");  \
    return detail::make<T, detail::collapsed(kShape, kAxis)>(detail::Operation::name, {tile.node()}, where, \
                                                             kAxis);                                        \
  }                                                                                                         \
  template <Element T, Shape kShape>                                                                        \
  Tile<T> function(const TileOf<T, kShape>& tile, LANEWORK_HERE) {                                          \
    return reshape<>(function<0>(reshape<kShape.size()>(tile, where), where), where);                       \
  }
// NOLINTEND(bugprone-macro-parentheses)
LANEWORK_TILE_FUNCTION(abs, Abs)
LANEWORK_TILE_FUNCTION(floor, Floor)
LANEWORK_TILE_FUNCTION(round, Round)
LANEWORK_TILE_FUNCTION(sqrt, Sqrt)
LANEWORK_TILE_FUNCTION(rsqrt, Rsqrt)
LANEWORK_TILE_FUNCTION(exp, Exp)
LANEWORK_TILE_FUNCTION(log, Log)
LANEWORK_TILE_FUNCTION(tanh, Tanh)
LANEWORK_TILE_REDUCTION(sum, SumAlong)
LANEWORK_TILE_REDUCTION(max, MaxAlong)
LANEWORK_TILE_REDUCTION(min, MinAlong)
#undef LANEWORK_TILE_FUNCTION
#undef LANEWORK_TILE_REDUCTION

template <detail::Operand A, detail::Operand B>
auto maximum(const A& a, const B& b, LANEWORK_HERE) {
  return detail::binary<detail::Operation::Max>(a, b, where);
}
template <detail::Operand A, detail::Operand B>
auto minimum(const A& a, const B& b, LANEWORK_HERE) {
  return detail::binary<detail::Operation::Min>(a, b, where);
}

/// The sum of the products of the four signed bytes of each pair of elements.
template <Shape kShape>
TileOf<int32_t, kShape> dot4(const TileOf<int32_t, kShape>& a, const TileOf<int32_t, kShape>& b,
                             LANEWORK_HERE) {
  return detail::binary<detail::Operation::Dot4>(a, b, where);
}

/// Divides and rounds up. `count` must not be negative.
inline Index cdiv(const Index& count, const Index& size, LANEWORK_HERE) {
  return count / size + astype<int32_t>(count % size != 0, where);
}

template <Shape kShape, detail::Operand A, detail::Operand B>
auto where(const TileOf<bool, kShape>& condition, const A& if_true, const B& if_false,
           detail::Where place = detail::Where::current()) {
  using T = decltype(detail::element_of<A, B>());
  return detail::make<T, detail::common_shape<TileOf<bool, kShape>, A, B>()>(
      detail::Operation::Select,
      {detail::node_of<T>(if_false, place), detail::node_of<T>(if_true, place), condition.node()}, place);
}

/// Returns `addend + a @ b`.
template <Element T, Shape kLeft, Shape kRight, Shape kSum>
TileOf<T, kSum> mma(const TileOf<T, kLeft>& a, const TileOf<T, kRight>& b, const TileOf<T, kSum>& addend,
                    LANEWORK_HERE) {
  static_assert(
      kLeft.rank == 2 && kRight.rank == 2 && kLeft.extents[1] == kRight.extents[0] && !std::same_as<T, bool>,
      "matmul takes tiles of numbers, of m by k and k by n");
  static_assert(kSum == detail::kShapeOf<kLeft.extents[0], kRight.extents[1]>, "the addend must be m by n");
  return detail::make<T, kSum>(detail::Operation::Matmul, {a.node(), b.node(), addend.node()}, where);
}
template <Element T, Shape kLeft, Shape kRight>
auto matmul(const TileOf<T, kLeft>& a, const TileOf<T, kRight>& b, LANEWORK_HERE) {
  return mma(a, b, Tile<T, kLeft.from_end(1), kRight.from_end(0)>(0, where), where);
}

// Memory.

namespace detail {

template <size_t kRank>
Node by_partition(Operation operation, uint32_t tensor, ScalarType type, Shape shape, Node value,
                  const Index (&index)[kRank], Where where) {
  std::array<Node, kRank + 1> operands{value};
  for (size_t axis = 0; axis < kRank; ++axis) operands[axis + 1] = index[axis].node();
  return record(operation, type, shape, operands, tensor, where);
}

}  // namespace detail

/// Partitions the tensor into tiles of this shape and loads the one at `index`. Elements outside the tensor
/// are set to `fill`.
template <uint32_t... kExtents, Element T, uint32_t kRank, bool kIsWritable, size_t kIndices,
          detail::Operand Fill = T>
Tile<T, kExtents...> load(const Tensor<T, kRank, kIsWritable>& tensor, const Index (&index)[kIndices],
                          const Fill& fill = {}, LANEWORK_HERE) {
  static_assert(sizeof...(kExtents) == kRank && kIndices == kRank,
                "the tile and its index need as many axes as the tensor");
  constexpr Shape kShape = detail::kShapeOf<kExtents...>;
  static_assert(detail::broadcasts(detail::shape_of<Fill>(), kShape), "the fill must broadcast to the tile");
  const auto fills =
      detail::make<T, kShape>(detail::Operation::Broadcast, {detail::node_of<T>(fill, where)}, where);
  return Tile<T, kExtents...>(detail::by_partition(detail::Operation::Load, tensor.number(where),
                                                   detail::kTypeOf<T>, kShape, fills.node(), index, where));
}

/// Stores a tile at `index`, partitioning as `load` does. Elements outside the tensor are dropped.
template <Element T, uint32_t kRank, size_t kIndices, Shape kShape>
void store(const Tensor<T, kRank, true>& tensor, const Index (&index)[kIndices],
           const TileOf<T, kShape>& tile, LANEWORK_HERE) {
  static_assert(kShape.rank == kRank && kIndices == kRank,
                "the tile and its index need as many axes as the tensor");
  detail::by_partition(detail::Operation::Store, tensor.number(where), detail::kTypeOf<T>, kShape,
                       tile.node(), index, where);
}

/// Loads the elements at flat C-order offsets. Where the mask is false, the result is `fill`.
template <Element T, uint32_t kRank, bool kIsWritable, Shape kShape, detail::Operand Mask = bool,
          detail::Operand Fill = T>
TileOf<T, kShape> gather(const Tensor<T, kRank, kIsWritable>& tensor, const TileOf<int32_t, kShape>& offsets,
                         const Mask& mask = true, const Fill& fill = {}, LANEWORK_HERE) {
  static_assert(detail::common_shape<TileOf<T, kShape>, Mask, Fill>() == kShape,
                "the mask and the fill must broadcast to the offsets");
  return detail::make<T, kShape>(
      detail::Operation::Gather,
      {detail::node_of<T>(fill, where), offsets.node(), detail::node_of<bool>(mask, where)}, where,
      tensor.number(where));
}

template <Element T, uint32_t kRank, Shape kShape, detail::Operand Values, detail::Operand Mask = bool>
void scatter(const Tensor<T, kRank, true>& tensor, const TileOf<int32_t, kShape>& offsets,
             const Values& values, const Mask& mask = true, LANEWORK_HERE) {
  static_assert(detail::common_shape<TileOf<T, kShape>, Values, Mask>() == kShape,
                "the values and the mask must broadcast to the offsets");
  detail::make<T, kShape>(
      detail::Operation::Scatter,
      {detail::node_of<T>(values, where), offsets.node(), detail::node_of<bool>(mask, where)}, where,
      tensor.number(where));
}

// Control flow. A body is recorded once; a tile that is made in it cannot be used after it.

/// Records a loop that runs `body(i)` for each i in [begin, end).
template <std::invocable<const Index&> Body>
void loop(const Index& begin, const Index& end, Body&& body, LANEWORK_HERE) {
  body(detail::make<int32_t, Shape{}>(detail::Operation::Loop, {begin.node(), end.node()}, where));
  detail::effect(detail::Operation::EndLoop, {}, where);
}

/// Leaves the innermost loop.
inline void leave_if(const Tile<bool>& condition, LANEWORK_HERE) {
  detail::effect(detail::Operation::Leave, {condition.node()}, where);
}

template <std::invocable Then, std::invocable Else = void(*)()>
void when(const Tile<bool>& condition, Then&& then, Else&& otherwise = [] {}, LANEWORK_HERE) {
  detail::effect(detail::Operation::If, {condition.node()}, where);
  then();
  detail::effect(detail::Operation::Else, {}, where);
  otherwise();
  detail::effect(detail::Operation::EndIf, {}, where);
}

#undef LANEWORK_HERE

// Dispatching.

/// A named argument of a tile kernel: a tensor or a scalar parameter.
struct Given {
  Given(std::string_view key, Buffer bytes, std::vector<uint64_t> extents)
      : name(key), value(std::move(bytes)), shape(std::move(extents)) {}
  Given(std::string_view key, double number) : name(key), value(number) {}

  std::string name;
  std::variant<double, Buffer> value;
  std::vector<uint64_t> shape;
};

/// Builds the arguments that `dispatch`, `check` and `trace` take for a tile module. Every tensor and
/// parameter must be given.
__attribute__((visibility("default"))) std::vector<Argument> arguments(const Module& module,
                                                                       const std::vector<Given>& given);

}  // namespace lanework::tile
