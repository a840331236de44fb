#include "runtime/cuda/tensor_map.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace lanework::cuda {

EncodedMap::EncodedMap(const Driver& driver, const TensorMap& map, const runtime::Dispatch& dispatch) {
  const ir::BulkShape& shape = map.shape;
  const auto is_on_host = [&](uint32_t slot) { return std::ranges::count(dispatch.constants, slot) != 0; };
  uint32_t elements = shape.stride_offset;
  if (shape.stride_slot != ir::BulkShape::kNoSlot) {
    if (!is_on_host(shape.stride_slot)) return;
    const auto* parameters = static_cast<const std::byte*>(dispatch.buffers[shape.stride_slot].address);
    std::memcpy(&elements, parameters + shape.stride_offset, sizeof(elements));
  }
  const std::array<uint64_t, 2> strides{uint64_t{elements} * map.element_bytes, 16};
  const uint64_t box_bytes = shape.row_bytes + shape.box_rows() * strides[0];
  auto* start = static_cast<std::byte*>(dispatch.buffers[map.slot].address);
  if (is_on_host(map.slot) || reinterpret_cast<uintptr_t>(start) <= box_bytes) return;

  const std::array<uint32_t, 3> box{shape.row_bytes / 4, shape.box_rows(), 1};
  const std::array<uint64_t, 3> extents{box[0], box[1], uint64_t{1} << 31};
  const std::array<uint32_t, 3> steps{1, 1, 1};
  const Status status = driver.encode_tensor_map(
      opaque.data(), MapElement::U32, box.size(), start - box_bytes, extents.data(), strides.data(),
      box.data(), steps.data(), /*interleave=*/0, /*swizzle=*/std::countr_zero(shape.row_bytes / 16),
      MapPromotion::To128Bytes, /*fill=*/0);
  if (status == Status::Success) stride = elements;
}

}  // namespace lanework::cuda
