#include "webgpu/layout.h"

#include <algorithm>
#include <array>
#include <span>

namespace lanework::webgpu {
namespace {

constexpr std::array kStages{WGPUShaderStage_Vertex, WGPUShaderStage_Fragment, WGPUShaderStage_Compute};

WGPUTextureViewDimension dimension_of(WGPUTextureViewDimension given) {
  return chosen("viewDimension", given, WGPUTextureViewDimension_1D, WGPUTextureViewDimension_3D,
                WGPUTextureViewDimension_2D);
}

void fill(LayoutEntry& entry, const WGPUTextureBindingLayout& texture) {
  entry.sample_type = chosen("sampleType", texture.sampleType, WGPUTextureSampleType_Float,
                             WGPUTextureSampleType_Uint, WGPUTextureSampleType_Float);
  entry.dimension = dimension_of(texture.viewDimension);
  entry.is_multisampled = texture.multisampled != 0;
  if (!entry.is_multisampled) return;
  require(entry.dimension == WGPUTextureViewDimension_2D, "a multisampled texture must be '2d'");
  require(entry.sample_type != WGPUTextureSampleType_Float,
          "a multisampled texture cannot be sampled as 'float'");
}

void fill(LayoutEntry& entry, const WGPUStorageTextureBindingLayout& texture, const Capabilities& device) {
  entry.access = chosen("access", texture.access, WGPUStorageTextureAccess_WriteOnly,
                        WGPUStorageTextureAccess_ReadWrite, WGPUStorageTextureAccess_WriteOnly);
  entry.dimension = dimension_of(texture.viewDimension);
  require(entry.dimension != WGPUTextureViewDimension_Cube &&
              entry.dimension != WGPUTextureViewDimension_CubeArray,
          "a storage texture cannot be a cube");
  entry.format = &Format::of(texture.format, device);
  entry.format->require_storage(entry.access, device);
}

Resource resource_of(const WGPUBindGroupLayoutEntry& entry) {
  const bool is_buffer = entry.buffer.type != WGPUBufferBindingType_BindingNotUsed;
  const bool is_sampler = entry.sampler.type != WGPUSamplerBindingType_BindingNotUsed;
  const bool is_texture = entry.texture.sampleType != WGPUTextureSampleType_BindingNotUsed;
  const bool is_storage_texture = entry.storageTexture.access != WGPUStorageTextureAccess_BindingNotUsed;
  const bool is_external =
      find_chained<WGPUChainedStruct>(entry.nextInChain, WGPUSType_ExternalTextureBindingLayout);
  require(is_buffer + is_sampler + is_texture + is_storage_texture + is_external == 1,
          "binding {} must have just one of buffer, sampler, texture, storageTexture and externalTexture",
          entry.binding);
  if (is_sampler) return Resource::Sampler;
  if (is_external) return Resource::ExternalTexture;
  if (is_texture) return Resource::Texture;
  if (is_storage_texture) return Resource::StorageTexture;
  require(entry.buffer.type <= WGPUBufferBindingType_ReadOnlyStorage,
          "binding {} has an unknown type of buffer", entry.binding);
  return entry.buffer.type == WGPUBufferBindingType_Storage           ? Resource::Storage
         : entry.buffer.type == WGPUBufferBindingType_ReadOnlyStorage ? Resource::ReadOnlyStorage
                                                                      : Resource::Uniform;
}

LayoutEntry entry_of(const WGPUBindGroupLayoutEntry& given, const Capabilities& device) {
  LayoutEntry entry{given.binding, given.visibility, resource_of(given)};
  if (entry.is_buffer()) {
    entry.has_dynamic_offset = given.buffer.hasDynamicOffset != 0;
    entry.least_size = given.buffer.minBindingSize;
  } else if (entry.resource == Resource::Sampler) {
    entry.sampler_type = chosen("type", given.sampler.type, WGPUSamplerBindingType_Filtering,
                                WGPUSamplerBindingType_Comparison, WGPUSamplerBindingType_Filtering);
  } else if (entry.resource == Resource::Texture) {
    fill(entry, given.texture);
  } else if (entry.resource == Resource::StorageTexture) {
    fill(entry, given.storageTexture, device);
  } else {
    entry.dimension = WGPUTextureViewDimension_2D;
  }
  require(given.visibility >> kStages.size() == 0,
          "the visibility of binding {} is {:#x}, which has unknown bits", given.binding, given.visibility);
  require(!entry.is_writable() || !(given.visibility & WGPUShaderStage_Vertex),
          "binding {} is writable, so it cannot be visible to the vertex stage", given.binding);
  require(given.bindingArraySize <= 1, "binding {} is an array of bindings, which is not supported",
          given.binding);
  return entry;
}

}  // namespace

std::string_view name_of(Resource resource) {
  constexpr std::array kNames{"'uniform'", "'storage'",        "'read-only-storage'", "'sampler'",
                              "'texture'", "'storageTexture'", "'externalTexture'"};
  return kNames[static_cast<size_t>(resource)];
}

void require_within_limits(const GroupLayouts& groups, const WGPULimits& limits) {
  const auto count = [&](Resource resource, const auto& is_counted) {
    uint64_t total = 0;
    for (const Ref<BindGroupLayout>& group : groups) {
      if (!group) continue;
      for (const LayoutEntry& entry : group->entries)
        total += entry.resource == resource && is_counted(entry);
    }
    return total;
  };
#define WITHIN(limit, used) \
  require((used) <= limits.limit, "the bindings need a " #limit " of {}, but it is {}", used, limits.limit)
  const auto dynamic = [&](Resource resource) {
    return count(resource, [](const LayoutEntry& entry) { return entry.has_dynamic_offset; });
  };
  WITHIN(maxDynamicUniformBuffersPerPipelineLayout, dynamic(Resource::Uniform));
  WITHIN(maxDynamicStorageBuffersPerPipelineLayout,
         dynamic(Resource::Storage) + dynamic(Resource::ReadOnlyStorage));
  for (const WGPUShaderStage stage : kStages) {
    const auto visible = [&](Resource resource) {
      return count(resource, [&](const LayoutEntry& entry) { return (entry.visibility & stage) != 0; });
    };
    const uint64_t external = visible(Resource::ExternalTexture);
    WITHIN(maxUniformBuffersPerShaderStage, visible(Resource::Uniform) + external);
    WITHIN(maxStorageBuffersPerShaderStage, visible(Resource::Storage) + visible(Resource::ReadOnlyStorage));
    WITHIN(maxSamplersPerShaderStage, visible(Resource::Sampler) + external);
    WITHIN(maxSampledTexturesPerShaderStage, visible(Resource::Texture) + 4 * external);
    WITHIN(maxStorageTexturesPerShaderStage, visible(Resource::StorageTexture));
  }
#undef WITHIN
}

void BindGroupLayout::finish() {
  std::ranges::sort(entries, {}, &LayoutEntry::binding);
  if (const auto twin = std::ranges::adjacent_find(entries, {}, &LayoutEntry::binding); twin != entries.end())
    throw Refusal{fmt::format("binding {} is there twice", twin->binding)};
  const uint32_t highest = entries.empty() ? 0 : entries.back().binding;
  require(highest < device->limits().maxBindingsPerBindGroup,
          "binding {} must be under maxBindingsPerBindGroup, {}", highest,
          device->limits().maxBindingsPerBindGroup);
  require_within_limits({this}, device->limits());
}

const LayoutEntry* BindGroupLayout::find(uint32_t binding) const {
  const auto found = std::ranges::lower_bound(entries, binding, {}, &LayoutEntry::binding);
  return found != entries.end() && found->binding == binding ? &*found : nullptr;
}

}  // namespace lanework::webgpu

using namespace lanework::webgpu;

WGPUBindGroupLayout wgpuDeviceCreateBindGroupLayout(WGPUDevice device,
                                                    const WGPUBindGroupLayoutDescriptor* descriptor) {
  return of(device)->create<BindGroupLayout>(
      "createBindGroupLayout", label_of(descriptor), [&](BindGroupLayout& layout) {
        for (const auto& entry : std::span(descriptor->entries, descriptor->entryCount))
          layout.entries.push_back(entry_of(entry, layout.device->capabilities));
        layout.finish();
      });
}

WGPUPipelineLayout wgpuDeviceCreatePipelineLayout(WGPUDevice handle,
                                                  const WGPUPipelineLayoutDescriptor* descriptor) {
  Device& device = *of(handle);
  return device.create<PipelineLayout>(
      "createPipelineLayout", label_of(descriptor), [&](PipelineLayout& layout) {
        const std::span groups(descriptor->bindGroupLayouts, descriptor->bindGroupLayoutCount);
        require(groups.size() <= device.limits().maxBindGroups,
                "there are {} groups, but maxBindGroups is {}", groups.size(), device.limits().maxBindGroups);
        require(descriptor->immediateSize == 0, "immediateSize is {}, but maxImmediateSize is 0",
                descriptor->immediateSize);
        for (WGPUBindGroupLayout given : groups) {
          BindGroupLayout* group = given ? &device.usable(of(given)) : nullptr;
          if (group)
            require(group->pipeline == 0,
                    "{} came from a pipeline with the layout 'auto', and suits no other", *group);
          layout.groups.emplace_back(group && !group->entries.empty() ? group : nullptr);
        }
        require_within_limits(layout.groups, device.limits());
      });
}
