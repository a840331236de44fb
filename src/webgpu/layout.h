#pragma once

#include <vector>

#include "webgpu/device.h"
#include "webgpu/format.h"

namespace lanework::webgpu {

/// A layout may declare an external texture, though no shader can use one.
enum class Resource : uint8_t {
  Uniform,
  Storage,
  ReadOnlyStorage,
  Sampler,
  Texture,
  StorageTexture,
  ExternalTexture
};

/// Returns the specification's name for a kind of resource, in quotes.
std::string_view name_of(Resource resource);

struct LayoutEntry {
  uint32_t binding = 0;
  WGPUShaderStage visibility = 0;
  Resource resource = Resource::Uniform;
  bool has_dynamic_offset = false;
  uint64_t least_size = 0;
  // Each of these is zero, unless it applies to the resource.
  WGPUSamplerBindingType sampler_type{};
  WGPUTextureSampleType sample_type{};
  WGPUTextureViewDimension dimension{};
  WGPUStorageTextureAccess access{};
  const Format* format = nullptr;
  bool is_multisampled = false;

  bool is_buffer() const { return resource <= Resource::ReadOnlyStorage; }
  bool is_writable() const {
    return resource == Resource::Storage ||
           (resource == Resource::StorageTexture && access != WGPUStorageTextureAccess_ReadOnly);
  }
  bool operator==(const LayoutEntry&) const = default;
};

struct BindGroupLayout final : ChildAs<BindGroupLayout, WGPUBindGroupLayoutImpl> {
  static constexpr std::string_view kKind = "bind group layout";
  using ChildAs::ChildAs;

  /// Sorts the entries, and throws a Refusal if a binding is duplicated or a limit is exceeded.
  void finish();
  /// Null if there is none.
  const LayoutEntry* find(uint32_t binding) const;

  std::vector<LayoutEntry> entries;  ///< Sorted by binding number.
  /// For an 'auto' layout, the `number` of the only pipeline that it is compatible with; otherwise 0.
  uint64_t pipeline = 0;
};

/// By group; null stands for an empty layout.
using GroupLayouts = std::vector<Ref<BindGroupLayout>>;

/// Throws a Refusal if the groups together exceed a limit.
void require_within_limits(const GroupLayouts& groups, const WGPULimits& limits);

struct PipelineLayout final : ChildAs<PipelineLayout, WGPUPipelineLayoutImpl> {
  static constexpr std::string_view kKind = "pipeline layout";
  using ChildAs::ChildAs;

  GroupLayouts groups;
};

}  // namespace lanework::webgpu
