// The memory of buffers and textures.
#pragma once

#include <atomic>
#include <memory>

#include "lanework/error.h"
#include "webgpu/device.h"

namespace lanework::webgpu {

/// Throws an out-of-memory Refusal that names the owner.
inline std::shared_ptr<runtime::Memory> allocate_for(const Child& owner, uint64_t size, bool is_on_host) {
  const auto failure = [&](std::string_view reason) {
    return Refusal{fmt::format("{} cannot have its {} bytes: {}", owner, size, reason),
                   WGPUErrorType_OutOfMemory};
  };
  try {
    return is_on_host ? runtime::allocate_on_host(size) : owner.device->backend().allocate(size);
  } catch (const std::bad_alloc&) {
    throw failure("out of memory");
  } catch (const Error& error) {
    throw failure(error.what());
  }
}

/// Whether no queued work uses the memory, so that the caller may write it at once. Only such work holds
/// references besides the owner's. The fence orders the finished work's accesses before the write.
inline bool is_idle(const std::shared_ptr<runtime::Memory>& memory) {
  if (memory.use_count() != 1) return false;
  std::atomic_thread_fence(std::memory_order_acquire);
  return true;
}

}  // namespace lanework::webgpu
