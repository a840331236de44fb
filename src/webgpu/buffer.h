#pragma once

#include <cstddef>
#include <memory>

#include "webgpu/device.h"

namespace lanework::webgpu {

struct Buffer final : ChildAs<Buffer, WGPUBufferImpl> {
  static constexpr std::string_view kKind = "buffer";
  using ChildAs::ChildAs;

  void require_usage(WGPUBufferUsage wanted) const;
  void require_range(uint64_t offset, uint64_t length) const;
  /// Throws unless the queue may use the buffer: it must not be destroyed, mapped or waiting to be mapped.
  void require_available() const;
  /// Resolves WGPU_WHOLE_SIZE to the bytes remaining after `offset`. Other lengths are returned unchanged.
  uint64_t length_from(uint64_t offset, uint64_t length) const;

  uint64_t size = 0;
  WGPUBufferUsage usage = 0;

  /// Null after the buffer is destroyed. Queued work holds its own references.
  std::shared_ptr<runtime::Memory> memory;
  // These two never change, so the queue reads them without the lock.
  std::byte* address = nullptr;
  bool is_on_host = true;  ///< Always true for a mappable buffer, on any device.

  struct Mapping {
    WGPUBufferMapState state = WGPUBufferMapState_Unmapped;
    WGPUMapMode mode = WGPUMapMode_None;
    uint64_t offset = 0;
    uint64_t size = 0;
    std::shared_ptr<const WGPUFuture> request;
    /// Mapped instead of `memory` for a buffer that is mapped at creation but is on a GPU or invalid.
    std::shared_ptr<runtime::Memory> staging;
  } mapping;
};

struct Range {
  Ref<Buffer> buffer;
  uint64_t offset = 0;
  uint64_t size = 0;

  std::byte* address() const { return buffer->address + offset; }
};

}  // namespace lanework::webgpu
