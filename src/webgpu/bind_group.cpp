#include "webgpu/bind_group.h"

#include <span>

namespace lanework::webgpu {
namespace {

Range range_of(const WGPUBindGroupEntry& given, const LayoutEntry& entry, const Device& device) {
  const bool wants_buffer = entry.resource <= Resource::ReadOnlyStorage;
  require(wants_buffer, "it is a {}, and lanework has only buffers", name_of(entry.resource));
  require(given.buffer && !given.sampler && !given.textureView, "it takes a buffer");
  Buffer& buffer = device.usable(of(given.buffer));
  const uint64_t size = buffer.length_from(given.offset, given.size);
  buffer.require_range(given.offset, size);
  require(size != 0, "its range of {} is empty", buffer);
  require(size >= entry.least_size, "it has {} bytes of {}, but its minBindingSize is {}", size, buffer,
          entry.least_size);

  const bool is_uniform = entry.resource == Resource::Uniform;
  const WGPULimits& limits = device.limits();
  const uint64_t most = is_uniform ? limits.maxUniformBufferBindingSize : limits.maxStorageBufferBindingSize;
  buffer.require_usage(is_uniform ? WGPUBufferUsage_Uniform : WGPUBufferUsage_Storage);
  require(size <= most, "it has {} bytes of {}, but max{}BufferBindingSize is {}", size, buffer,
          is_uniform ? "Uniform" : "Storage", most);
  require_aligned_offset(entry, given.offset, limits);
  if (!is_uniform) require_multiple("its size", size, 4);
  return {&buffer, given.offset, size};
}

}  // namespace

void require_aligned_offset(const LayoutEntry& entry, uint64_t offset, const WGPULimits& limits) {
  const bool is_uniform = entry.resource == Resource::Uniform;
  const uint32_t unit =
      is_uniform ? limits.minUniformBufferOffsetAlignment : limits.minStorageBufferOffsetAlignment;
  require(offset % unit == 0, "the offset {} is not a multiple of min{}BufferOffsetAlignment, {}", offset,
          is_uniform ? "Uniform" : "Storage", unit);
}

}  // namespace lanework::webgpu

using namespace lanework::webgpu;

WGPUBindGroup wgpuDeviceCreateBindGroup(WGPUDevice handle, const WGPUBindGroupDescriptor* descriptor) {
  Device& device = *of(handle);
  return device.create<BindGroup>("createBindGroup", label_of(descriptor), [&](BindGroup& group) {
    const BindGroupLayout& layout = *(group.layout = &device.usable(of(descriptor->layout)));
    group.ranges.resize(layout.entries.size());
    for (const WGPUBindGroupEntry& given : std::span(descriptor->entries, descriptor->entryCount)) {
      const LayoutEntry* entry = layout.find(given.binding);
      require(entry, "{} has no binding {}{}", layout, given.binding,
              layout.pipeline != 0 ? "; the layout 'auto' has only those that the entry point uses" : "");
      Range& range = group.ranges[entry - layout.entries.data()];
      require(!range.buffer, "binding {} is given twice", given.binding);
      try {
        range = range_of(given, *entry, device);
      } catch (const Refusal& refusal) {
        throw Refusal{fmt::format("binding {} of {}: {}", given.binding, group, refusal.message)};
      }
    }
    for (size_t i = 0; i < group.ranges.size(); ++i)
      require(group.ranges[i].buffer.get(), "{} lacks binding {} of {}", group, layout.entries[i].binding,
              layout);
  });
}
