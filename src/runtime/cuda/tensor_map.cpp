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
  // The last stride times kChunksBefore is -16 times that, in 64 bits.
  const std::array<uint64_t, 3> strides{uint64_t{elements} * map.element_bytes, 16,
                                        UINT64_MAX / kChunksBefore + 1 - 16};
  if (is_on_host(map.slot) || shape.row_bytes + shape.box_rows() * strides[0] > 16 * kChunksBefore) return;

  const runtime::BoundBuffer& buffer = dispatch.buffers[map.slot];
  if (buffer.size == 0) return;
  const std::array<uint32_t, 4> box{shape.row_bytes / 4, shape.box_rows(), 1, 1};
  const std::array<uint64_t, 4> extents{box[0], box[1], 2 * kChunksBefore, kChunksBefore + 1};
  const std::array<uint32_t, 4> steps{1, 1, 1, 1};
  const Status status = driver.encode_tensor_map(
      opaque.data(), MapElement::U32, box.size(), buffer.address, extents.data(), strides.data(), box.data(),
      steps.data(), /*interleave=*/0, /*swizzle=*/std::countr_zero(shape.row_bytes / 16),
      MapPromotion::To128Bytes, /*fill=*/0);
  if (status == Status::Success) stride = elements;
  // Bit 85 lets the engine touch 128 KiB from the base. NVIDIA's release notes say to clear it for less
  // memory.
  if (buffer.size < 128 << 10) opaque[85 / 8] &= ~std::byte{1 << 85 % 8};
}

}  // namespace lanework::cuda
