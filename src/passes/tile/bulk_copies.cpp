#include "passes/tile/bulk_copies.h"

#include "passes/rewrite.h"
#include "passes/tile/tensor_cores.h"

namespace lanework::passes {
namespace {

using namespace ir;

constexpr uint32_t kBoxAlignment = 128;
constexpr uint32_t kMostBoxes = 8;

/// A guess is enough, since the kernel compares the tensor map's stride with its own.
bool find_stride(const Value* stride, BulkShape& shape) {
  while (stride->made_by(Op::Convert) || stride->made_by(Op::Bitcast) || stride->made_by(Op::Reshape) ||
         (stride->made_by(Op::And) && stride->def->operands[1]->is_constant()))
    stride = stride->def->operands[0];
  if (stride->is_constant()) {
    shape.stride_offset = stride->bits();
    return true;
  }
  const auto place = stride->made_by(Op::Load) ? parameter_read_by(*stride->def) : std::nullopt;
  if (!place || size_of(stride->scalar()) < kWordBytes) return false;
  shape.stride_slot = place->buffer->slot;
  shape.stride_offset = place->offset;
  return true;
}

}  // namespace

bool may_copy_in_bulk(const Inst& load, const Contiguity& contiguity) {
  const TileAccess view(load);
  return BulkView::of(load) && view.buffer().alignment >= kChunkBytes &&
         contiguity.is_in_runs(view, bits_within(kChunkBytes, view.type()->scalar));
}

std::optional<BulkView> BulkView::of(const Inst& load) {
  const TileAccess view(load);
  const Type* type = view.type();
  if (!view.is_view() || !is_constant(before_repeating(view.data()), 0)) return std::nullopt;
  const StagedLayout layout(type);
  BulkView bulk{.column_axis = innermost_axis(type)};
  while (bulk.row_axis < bulk.column_axis && type->shape[bulk.row_axis] == 1) ++bulk.row_axis;
  BulkShape& shape = bulk.shape = {.row_bytes = layout.row_bytes,
                                   .panels = (1U << layout.column_bits) / layout.row_bytes,
                                   .rows = type->shape[bulk.row_axis]};
  const bool is_matrix =
      bulk.row_axis != bulk.column_axis && shape.rows * type->shape[bulk.column_axis] == type->scalars;
  if (!is_matrix || shape.rows * shape.row_bytes < kBoxAlignment ||
      shape.panels * shape.rows / shape.box_rows() > kMostBoxes ||
      !find_stride(view.stride(bulk.row_axis), shape))
    return std::nullopt;
  return bulk;
}

}  // namespace lanework::passes
