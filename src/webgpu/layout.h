#pragma once

#include <vector>

#include "webgpu/device.h"

namespace lanework::webgpu {

/// No resource but a buffer can be made, yet a layout may name the others.
enum class Resource : uint8_t {
  Uniform,
  Storage,
  ReadOnlyStorage,
  Sampler,
  Texture,
  StorageTexture,
  ExternalTexture
};

/// As the specification does, in quotes.
std::string_view name_of(Resource resource);

struct LayoutEntry {
  uint32_t binding = 0;
  WGPUShaderStage visibility = 0;
  Resource resource = Resource::Uniform;
  bool has_dynamic_offset = false;
  uint64_t least_size = 0;

  bool operator==(const LayoutEntry&) const = default;
};

struct BindGroupLayout final : ChildAs<BindGroupLayout, WGPUBindGroupLayoutImpl> {
  static constexpr std::string_view kKind = "bind group layout";
  using ChildAs::ChildAs;

  /// Sorts the entries, and throws a Refusal if they clash or pass a limit.
  void finish();
  /// Null if there is none.
  const LayoutEntry* find(uint32_t binding) const;

  std::vector<LayoutEntry> entries;  ///< By binding.
  uint64_t pipeline = 0;             ///< The number of the only one that it suits, if that made it.
};

/// By group; null stands for an empty layout.
using GroupLayouts = std::vector<Ref<BindGroupLayout>>;

/// Throws a Refusal if together they pass a limit.
void require_within_limits(const GroupLayouts& groups, const WGPULimits& limits);

struct PipelineLayout final : ChildAs<PipelineLayout, WGPUPipelineLayoutImpl> {
  static constexpr std::string_view kKind = "pipeline layout";
  using ChildAs::ChildAs;

  GroupLayouts groups;
};

}  // namespace lanework::webgpu
