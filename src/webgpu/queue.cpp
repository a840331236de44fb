#include <cstring>
#include <span>

#include "webgpu/encoder.h"
#include "webgpu/memory.h"

namespace lanework::webgpu {
namespace {

Device& device_of(WGPUQueue queue) { return *static_cast<Device*>(queue); }

struct Submission {
  std::vector<Command> commands;
  /// Keeps the memory alive, so that a resource may be destroyed as soon as its work is submitted.
  std::vector<std::shared_ptr<runtime::Memory>> memories;

  template <typename Object>
  void keep(const std::vector<Ref<Object>>& objects) {
    for (const Ref<Object>& used : objects) {
      used->require_available();
      memories.push_back(used->memory);
    }
  }

  void take(CommandBuffer& buffer) {
    require(!buffer.is_spent, "{} has been submitted already", buffer);
    buffer.is_spent = true;
    keep(buffer.recording.buffers);
    keep(buffer.recording.textures);
    for (const Ref<QuerySet>& set : buffer.recording.query_sets)
      require(!set->is_destroyed, "{} has been destroyed", *set);
    std::ranges::move(std::exchange(buffer.recording, {}).commands, std::back_inserter(commands));
  }
};

}  // namespace
}  // namespace lanework::webgpu

using namespace lanework::webgpu;

WGPUQueue wgpuDeviceGetQueue(WGPUDevice device) {
  of(device)->retain();
  return of(device);
}

void wgpuQueueSubmit(WGPUQueue queue, size_t count, const WGPUCommandBuffer* handles) {
  Device& device = device_of(queue);
  device.attempt("submit", [&] {
    const std::span buffers(handles, count);
    Submission submission;
    try {
      for (WGPUCommandBuffer buffer : buffers) submission.take(device.usable(of(buffer)));
    } catch (const Refusal&) {
      for (WGPUCommandBuffer buffer : buffers) {
        if (buffer && of(buffer)->device.get() == &device) of(buffer)->is_spent = true;
      }
      throw;
    }
    if (submission.commands.empty() || device.is_lost()) return;
    device.enqueue([&device, work = std::move(submission)] { execute(device, work.commands); });
  });
}

void wgpuQueueWriteBuffer(WGPUQueue queue, WGPUBuffer handle, uint64_t offset, const void* data,
                          size_t size) {
  Device& device = device_of(queue);
  device.attempt("writeBuffer", [&] {
    const Buffer& buffer = device.usable(of(handle));
    buffer.require_available();
    buffer.require_usage(WGPUBufferUsage_CopyDst);
    require_multiple("the offset", offset, 4);
    require_multiple("the size", size, 4);
    buffer.require_range(offset, size);
    if (size == 0 || device.is_lost()) return;

    const std::span bytes(static_cast<const std::byte*>(data), size);
    if (buffer.is_on_host && is_idle(buffer.memory)) return buffer.memory->write(offset, bytes);
    device.enqueue([memory = buffer.memory, offset, copy = std::vector(bytes.begin(), bytes.end())] {
      memory->write(offset, copy);
    });
  });
}

WGPUFuture wgpuQueueOnSubmittedWorkDone(WGPUQueue queue, WGPUQueueWorkDoneCallbackInfo info) {
  Device& device = device_of(queue);
  const WGPUFuture future =
      device.instance().promise(info, [=] { call_back(info, WGPUQueueWorkDoneStatus_Success, view_of("")); });
  device.attempt("onSubmittedWorkDone", [&] { device.fulfil_in_order(future); });
  return future;
}
