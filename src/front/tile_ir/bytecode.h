// CUDA Tile IR, decoded from its bytecode but not yet checked for meaning.
#pragma once

#include <deque>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/source.h"
#include "front/tile_ir/operations.h"

namespace lanework::tile_ir {

struct Type {
  /// The values are the bytecode's tags.
  enum Kind : uint8_t {
    kI1,
    kI8,
    kI16,
    kI32,
    kI64,
    kF16,
    kBF16,
    kF32,
    kTF32,
    kF64,
    kE4M3,
    kE5M2,
    kPointer,
    kTile,
    kTensorView,
    kPartitionView,
    kFunction,
    kToken,
    kE8M0,
    kE2M1,
    kGatherScatterView,
    kStridedView,
    kI4,
  };
  enum class Padding : uint8_t { Zero, NegativeZero, NaN, Infinity, NegativeInfinity };
  /// Stands for an extent or a stride of a tensor view that is an operand.
  static constexpr int64_t kDynamic = INT64_MIN;

  Kind kind = kI1;
  /// A pointee, the element of a tile or a tensor view, or the tensor view that a tiled view looks into.
  const Type* inner = nullptr;
  std::vector<int64_t> shape;    ///< For a tiled view, that of its tiles.
  std::vector<int64_t> strides;  ///< For a partition or strided view, the steps between its tiles.
  std::vector<int64_t> axes;     ///< The tensor's axis for each axis of a tiled view's tiles.
  uint64_t sparse_axis = 0;      ///< Of a gather/scatter view.
  Padding padding = Padding::Zero;
  std::vector<const Type*> parameters;  ///< Of a function.

  bool is_number() const { return kind <= kE5M2 || kind == kE8M0 || kind == kE2M1 || kind == kI4; }
  bool is_tiled_view() const {
    return kind == kPartitionView || kind == kGatherScatterView || kind == kStridedView;
  }
  /// Whether a value of this type refers to memory: a tile of pointers, or a view.
  bool points() const {
    return kind == kTile ? inner->kind == kPointer : kind == kTensorView || is_tiled_view();
  }
};

struct Attribute {
  enum Kind : uint8_t { kOther, kNumber, kDivisibleBy, kSameElements, kBounded };

  Kind kind = kOther;
  uint64_t bits = 0;  ///< A number's bits, or the divisor.
  /// `every` and `along` of kDivisibleBy, or the bounds of kBounded.
  std::optional<int64_t> first;
  std::optional<int64_t> second;
  std::vector<int64_t> groups;  ///< Of kSameElements.
};

struct Location {
  std::string_view file;  ///< Empty if the bytecode gives no location.
  uint32_t line = 0;
  uint32_t column = 0;
};

/// A value's index in `Function::types`. Unlike the bytecode's own numbers, these are never reused.
using ValueId = uint32_t;

struct Operation;

struct Block {
  std::vector<ValueId> parameters;
  std::vector<Operation> operations;
};

/// Its fields are grouped by kind, each in the order of operations.def.
struct Operation {
  Opcode opcode = Opcode::Return;
  Location location;
  Span span;  ///< Its place in the listing (listing.h).
  std::vector<ValueId> results;
  uint64_t flags = 0;
  std::vector<uint64_t> numbers;               ///< The enums and integers. One that is absent is 0.
  std::vector<std::vector<ValueId>> operands;  ///< A group for each `o` and `O`, empty if it is absent.
  std::vector<Attribute> attributes;
  std::vector<int64_t> list;
  std::string_view bytes;  ///< A string or a constant.
  std::vector<Block> regions;
};

struct Function {
  std::string_view name;
  Location location;
  Span span;
  Block body;
  std::vector<const Type*> types;  ///< By ValueId.
};

struct Global {
  std::string_view name;
  const Type* type = nullptr;
  std::string_view bytes;  ///< Its first value, encoded as a constant's.
};

/// It holds views of the bytes that it was decoded from.
struct Bytecode {
  std::deque<Type> types;
  std::vector<Global> globals;
  std::vector<Function> entries;
};

/// Says why bytes are no bytecode that can be read, and where.
struct DecodingError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

Bytecode decode(std::string_view bytes);

/// Visits every operation in order, one with regions before those in them.
template <typename Body, typename Visit>
void walk(Body& block, Visit&& visit) {
  for (auto& operation : block.operations) {
    visit(operation);
    for (auto& region : operation.regions) walk(region, visit);
  }
}

}  // namespace lanework::tile_ir
