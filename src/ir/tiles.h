// Accessors for the operations of the tile form, whose operands op.def lists.
#pragma once

#include <optional>
#include <span>

#include "ir/module.h"

namespace lanework::ir {

inline bool is_tile(const Value* value) { return value->type->is(Type::Kind::Tile); }
inline bool is_token(const Value* value) { return value->type->is(Type::Kind::Token); }

/// The operands of a LoadTile, StoreTile, Gather, Scatter or Update.
class TileAccess {
 public:
  static constexpr size_t kOffsets = 3;
  static constexpr size_t kFixedOperands = 4;

  static bool is_one(const Inst& inst) { return inst.op >= Op::LoadTile && inst.op <= Op::Update; }

  explicit TileAccess(const Inst& inst) : inst_(inst) {}

  bool is_view() const { return inst_.op == Op::LoadTile || inst_.op == Op::StoreTile; }
  bool is_atomic() const { return inst_.op == Op::Update; }
  /// Whether it has a result beside its token.
  bool gives_values() const { return inst_.op != Op::StoreTile && inst_.op != Op::Scatter; }
  bool writes() const { return is_atomic() ? inst_.atomic != Op::AtomicLoad : !gives_values(); }
  /// The type of the elements that it moves, with their shape.
  const Type* type() const { return gives_values() ? inst_.result()->type : data()->type; }

  /// A buffer, or a workgroup variable.
  Variable& buffer() const { return *inst_.operands[0]->variable; }
  Value* token() const { return inst_.operands[1]; }
  /// What is stored or combined; for a load, what the elements that are not read become.
  Value* data() const { return inst_.operands[2]; }
  /// In elements of the buffer. For a view it is a scalar: the offset of the first element.
  Value* offsets() const { return inst_.operands[kOffsets]; }

  // Only for a view.
  Value* count(size_t axis) const { return inst_.operands[kFixedOperands + 2 * axis]; }
  Value* stride(size_t axis) const { return inst_.operands[kFixedOperands + 2 * axis + 1]; }

  // Only for the others.
  Value* mask() const { return inst_.operands[kFixedOperands]; }
  /// What a compare-exchange stores if the element equals `data`. For any other access it is `data`.
  Value* replacement() const {
    return inst_.operands.size() > kFixedOperands + 1 ? inst_.operands.back() : data();
  }

 private:
  const Inst& inst_;
};

/// The tiles that a Reduce or a Scan combines.
inline std::span<Value* const> combined_tiles(const Inst& inst) {
  return std::span(inst.operands).first(inst.results.size());
}
inline std::span<Value* const> identities_of(const Inst& inst) {
  return std::span(inst.operands).subspan(inst.results.size());
}

/// The extents of a product. `batches` is 1 unless the tiles have three axes.
struct MmaShape {
  explicit MmaShape(const Inst& mma)
      : rows(mma.operands[0]->type->shape.end()[-2]),
        depth(mma.operands[0]->type->shape.back()),
        columns(mma.operands[1]->type->shape.back()),
        batches(mma.result()->type->count / (rows * columns)) {}

  uint32_t rows;
  uint32_t depth;
  uint32_t columns;
  uint32_t batches;
};

/// Where a scalar parameter of a tile kernel is.
struct ParameterPlace {
  const Variable* buffer = nullptr;
  uint64_t offset = 0;
};

/// What an instruction reads, if it is a Load. The tile form loads only parameters, by constant indices.
std::optional<ParameterPlace> parameter_read_by(const Inst& inst);

/// Whether an operation only moves or repeats the elements of its first operand.
inline bool moves_elements(Op op) {
  return op == Op::Broadcast || op == Op::Reshape || op == Op::Permute || op == Op::Slice;
}

/// Whether it is a Bitcast that changes the size of the elements.
inline bool repacks(const Inst& inst) {
  return inst.op == Op::Bitcast && inst.operands[0]->type->scalars != inst.result()->type->scalars;
}

/// Looks through the broadcasts and reshapes that made a tile.
Value* before_repeating(Value* tile);

/// What is wrong with an instruction that has the trait kTile, or an empty string.
std::string_view flaw_in_tile_operation(const Inst& inst);

}  // namespace lanework::ir
