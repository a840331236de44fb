#include "webgpu/bind_group.h"

#include <algorithm>
#include <array>
#include <span>

namespace lanework::webgpu {
namespace {

Range range_of(const WGPUBindGroupEntry& given, const LayoutEntry& entry, const Device& device) {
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

Sampler& sampler_of(const WGPUBindGroupEntry& given, const LayoutEntry& entry, const Device& device) {
  require(given.sampler && !given.buffer && !given.textureView, "it takes a sampler");
  Sampler& sampler = device.usable(of(given.sampler));
  require(sampler.type == entry.sampler_type || (sampler.type == WGPUSamplerBindingType_NonFiltering &&
                                                 entry.sampler_type == WGPUSamplerBindingType_Filtering),
          "its type is {}, but {} is {}", name_of(entry.sampler_type), sampler, name_of(sampler.type));
  return sampler;
}

/// A view may stand in for an external texture, though no shader here can use it as one.
void require_like_external(const TextureView& view) {
  constexpr std::array kFormats{WGPUTextureFormat_RGBA8Unorm, WGPUTextureFormat_BGRA8Unorm,
                                WGPUTextureFormat_RGBA16Float};
  require(view.levels.count == 1 && std::ranges::count(kFormats, view.format->number()) != 0,
          "{} must have one level of 'rgba8unorm', 'bgra8unorm' or 'rgba16float'", view);
}

TextureView& texture_view_of(const WGPUBindGroupEntry& given, const LayoutEntry& entry,
                             const Device& device) {
  require(given.textureView && !given.buffer && !given.sampler, "it takes a texture view");
  TextureView& view = device.usable(of(given.textureView));
  const Format& format = *view.format;
  require(view.dimension == entry.dimension, "it is {}, but {} is {}", name_of(entry.dimension), view,
          name_of(view.dimension));
  if (entry.resource == Resource::StorageTexture) {
    require_texture_usage(view, view.usage, WGPUTextureUsage_StorageBinding);
    require(&format == entry.format, "its format is '{}', but {} has '{}'", entry.format->name, view,
            format.name);
    require(view.levels.count == 1, "it takes one level, but {} has {}", view, view.levels.count);
    return view;
  }
  require_texture_usage(view, view.usage, WGPUTextureUsage_TextureBinding);
  if (entry.resource == Resource::ExternalTexture) return require_like_external(view), view;
  require(!entry.is_multisampled, "it is multisampled, but {} is not", view);
  require(!format.is_combined(), "it takes one aspect, but {} has both depth and stencil", view);
  require(format.can_be_sampled_as(entry.sample_type, device.capabilities),
          "its sampleType is {}, which does not suit the format of {}, '{}'{}", name_of(entry.sample_type),
          view, format.name,
          format.can_be_sampled_as(entry.sample_type, Capabilities::best())
              ? ", without the feature 'float32-filterable'"
              : "");
  return view;
}

bool is_filled(const BindGroup& group, size_t index) {
  return group.ranges[index].buffer ||
         (!group.opaques.empty() && (group.opaques[index].view || group.opaques[index].sampler));
}

void fill(BindGroup& group, size_t index, const WGPUBindGroupEntry& given) try {
  const LayoutEntry& entry = group.layout->entries[index];
  if (entry.is_buffer()) {
    group.ranges[index] = range_of(given, entry, *group.device);
    return;
  }
  group.opaques.resize(group.ranges.size());
  if (entry.resource == Resource::Sampler) {
    group.opaques[index].sampler = &sampler_of(given, entry, *group.device);
  } else {
    group.opaques[index].view = &texture_view_of(given, entry, *group.device);
  }
} catch (const Refusal& refusal) {
  throw Refusal{fmt::format("binding {} of {}: {}", given.binding, group, refusal.message)};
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
      const size_t index = entry - layout.entries.data();
      require(!is_filled(group, index), "binding {} is given twice", given.binding);
      fill(group, index, given);
    }
    for (size_t i = 0; i < group.ranges.size(); ++i)
      require(is_filled(group, i), "{} lacks binding {} of {}", group, layout.entries[i].binding, layout);
  });
}
