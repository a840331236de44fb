// WebGPU's texture formats, and what each may be used for.
#pragma once

#include <string_view>

#include "base/texel_format.h"
#include "webgpu/capabilities.h"

namespace lanework::webgpu {

struct Format {
  /// What a device must have for one use of a format.
  enum class Need : uint8_t { Nothing, Impossible, Tier1, Tier2, Rg11b10, Bgra8, Depth32Stencil8 };

  /// Throws a Refusal if the format is unknown or compressed, or if the device lacks its feature.
  static const Format& of(WGPUTextureFormat number, const Capabilities& device);
  /// Returns null if WebGPU has no such format.
  static const Format* find(std::string_view name);

  WGPUTextureFormat number() const;
  bool has_depth() const { return name.starts_with("depth"); }
  bool has_stencil() const { return name.ends_with("stencil8"); }
  bool is_colour() const { return !has_depth() && !has_stencil(); }
  bool is_combined() const { return has_depth() && has_stencil(); }
  /// The format of one aspect, or of all. Throws a Refusal if it lacks that aspect.
  const Format& aspect(WGPUTextureAspect which) const;
  /// Only for a format that is not combined.
  const TexelFormat& texels() const;
  bool equals_but_for_srgb(const Format& other) const;

  bool can_be_sampled_as(WGPUTextureSampleType type, const Capabilities& device) const;
  void require_storage(WGPUStorageTextureAccess access, const Capabilities& device) const;
  void require_usage(WGPUTextureUsage usage, const Capabilities& device) const;

  std::string_view name;
  Need to_render = Need::Nothing;
  Need to_store = Need::Impossible;
  Need to_read_and_write = Need::Impossible;
  Need to_exist = Need::Nothing;
};

// WebGPU's names for the values of its enumerations, in quotes.
std::string_view name_of(WGPUTextureViewDimension dimension);
std::string_view name_of(WGPUTextureSampleType type);
std::string_view name_of(WGPUStorageTextureAccess access);
std::string_view name_of(WGPUSamplerBindingType type);

}  // namespace lanework::webgpu
