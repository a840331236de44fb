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
  /// For the queue: neither destroyed nor mapped.
  void require_available() const;
  /// What WGPU_WHOLE_SIZE stands for; any other length itself.
  uint64_t length_from(uint64_t offset, uint64_t length) const;

  uint64_t size = 0;
  WGPUBufferUsage usage = 0;

  /// Null once it is destroyed. Work that is queued has a share in it.
  std::shared_ptr<runtime::Memory> memory;
  // These two never change, so the queue reads them without the lock.
  std::byte* address = nullptr;
  bool is_on_host = true;  ///< So is every buffer that can be mapped, whatever the device.

  struct Mapping {
    WGPUBufferMapState state = WGPUBufferMapState_Unmapped;
    WGPUMapMode mode = WGPUMapMode_None;
    uint64_t offset = 0;
    uint64_t size = 0;
    std::shared_ptr<const WGPUFuture> request;
    /// Stands for `memory`, if that is mapped at creation but is on a GPU or absent.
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
