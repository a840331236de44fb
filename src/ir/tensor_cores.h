// Accessors for the operations of a GPU's tensor cores, whose operands op.def lists.
#pragma once

#include <algorithm>
#include <span>

#include "ir/module.h"

namespace lanework::ir {

/// The depth of one step of a product, in bytes of a factor.
constexpr uint32_t kStepBytes = 32;
/// The alignment of the staging memory, after which its swizzle repeats.
constexpr uint32_t kStagingAlignment = 1024;

/// A matrix in the staging memory. It is cut into *panels*, in each of which the rows follow one another. The
/// 16-byte chunks of a row are swizzled: their number is exclusive-ored with the address's bits from 7 up.
struct StagedMatrix {
  static constexpr size_t kOperands = 4;

  Value* address = nullptr;  ///< Of the first element.
  uint32_t row_bytes = 0;    ///< Within a panel: 32, 64 or 128. It is 0 for a factor in registers.
  uint32_t panel_bytes = 0;
  bool is_transposed = false;  ///< Whether a row runs across the product's depth, and not along it.

  /// How far the address moves for this many steps along the depth.
  uint32_t offset_of_step(uint32_t step) const {
    constexpr uint32_t kRowsInAStep = 16;
    const uint32_t bytes = step * kStepBytes;
    return is_transposed ? step * kRowsInAStep * row_bytes
                         : bytes / row_bytes * panel_bytes + bytes % row_bytes;
  }
};

/// The operands of a GroupMultiply.
class GroupProduct {
 public:
  static constexpr size_t kFixedOperands = 3 + 2 * StagedMatrix::kOperands;
  static constexpr size_t kWordsInAStep = 4;

  explicit GroupProduct(const Inst& inst) : operands_(inst.operands), columns_(2 * inst.results.size()) {}

  /// `side` is 0 for the left factor and 1 for the right.
  Scalar scalar(size_t side) const { return operands_[side]->scalar(); }
  uint32_t steps() const { return operands_[2]->bits(); }
  uint32_t columns() const { return columns_; }
  StagedMatrix matrix(size_t side) const {
    const std::span own = operands_.subspan(3 + side * StagedMatrix::kOperands);
    return {own[0], static_cast<uint32_t>(own[1]->bits()), static_cast<uint32_t>(own[2]->bits()),
            own[3]->bits() != 0};
  }
  /// The left factor's words, step by step, unless it is staged.
  std::span<Value* const> left_words() const {
    return operands_.subspan(kFixedOperands, matrix(0).row_bytes == 0 ? kWordsInAStep * steps() : 0);
  }
  /// What the product is added to. It is empty if that is zero.
  std::span<Value* const> addends() const { return operands_.subspan(kFixedOperands + left_words().size()); }

 private:
  std::span<Value* const> operands_;
  uint32_t columns_;
};

constexpr bool is_on_ring(Op op) { return op >= Op::OpenRing && op <= Op::CloseRing; }

/// The size of a stage's pair of barriers.
constexpr uint32_t kStageBarrierBytes = 16;

/// The most views that a kernel copies in bulk, since each may need a tensor map among its parameters.
constexpr uint32_t kMostBulkShapes = 8;

/// How a BulkCopy cuts its tile into *boxes*, and where the host finds the stride for its tensor map.
struct BulkShape {
  static constexpr uint32_t kMostRows = 256;  ///< Of a box.
  static constexpr uint32_t kNoSlot = UINT32_MAX;

  uint32_t row_bytes = 0;  ///< Of a box, which is as wide as a panel.
  uint32_t panels = 0;
  uint32_t rows = 0;  ///< Of the tile.
  uint32_t stride_slot = kNoSlot;
  uint32_t stride_offset = 0;  ///< In that slot's buffer. Without a slot it is the stride itself.

  uint32_t box_rows() const { return std::min(rows, kMostRows); }
  bool operator==(const BulkShape&) const = default;
};

/// The operands of a BulkCopy, which stages a view of a buffer as a matrix, with zeros past the view's edges
/// and the buffer's end. They count elements, and all but `rows` are multiples of 16 bytes, unless the
/// copy is for an iteration that never runs.
struct BulkTransfer {
  static constexpr size_t kVariables = 8;
  static constexpr size_t kOperands = kVariables + 5;

  explicit BulkTransfer(const Inst& inst) : operands(inst.operands) {}

  /// The instruction that gives the buffer's start.
  const Inst& start() const { return *operands[0]->def; }
  Value* length() const { return operands[1]; }
  Value* offset() const { return operands[2]; }
  Value* stride() const { return operands[3]; }
  Value* columns() const { return operands[4]; }
  Value* rows() const { return operands[5]; }
  Value* address() const { return operands[6]; }
  Value* barriers() const { return operands[7]; }
  BulkShape shape() const {
    const auto at = [&](size_t i) { return static_cast<uint32_t>(operands[kVariables + i]->bits()); };
    return {at(0), at(1), at(2), at(3), at(4)};
  }

  std::span<Value* const> operands;
};

/// What is wrong with an instruction that has the trait kTensor, or an empty string.
std::string_view flaw_in_tensor_operation(const Inst& inst);

}  // namespace lanework::ir
