#include "webgpu/format.h"

#include <algorithm>
#include <array>

namespace lanework::webgpu {
namespace {

using enum Format::Need;

/// In the order of webgpu.h, from 1.
constexpr Format kFormats[] = {
    {"r8unorm", Nothing, Tier1, Tier2},
    {"r8snorm", Tier1, Tier1},
    {"r8uint", Nothing, Tier1, Tier2},
    {"r8sint", Nothing, Tier1, Tier2},
    {"r16unorm", Nothing, Tier1, Impossible, Tier1},
    {"r16snorm", Nothing, Tier1, Impossible, Tier1},
    {"r16uint", Nothing, Tier1, Tier2},
    {"r16sint", Nothing, Tier1, Tier2},
    {"r16float", Nothing, Tier1, Tier2},
    {"rg8unorm", Nothing, Tier1},
    {"rg8snorm", Tier1, Tier1},
    {"rg8uint", Nothing, Tier1},
    {"rg8sint", Nothing, Tier1},
    {"r32float", Nothing, Nothing, Nothing},
    {"r32uint", Nothing, Nothing, Nothing},
    {"r32sint", Nothing, Nothing, Nothing},
    {"rg16unorm", Nothing, Tier1, Impossible, Tier1},
    {"rg16snorm", Nothing, Tier1, Impossible, Tier1},
    {"rg16uint", Nothing, Tier1},
    {"rg16sint", Nothing, Tier1},
    {"rg16float", Nothing, Tier1},
    {"rgba8unorm", Nothing, Nothing, Tier2},
    {"rgba8unorm-srgb"},
    {"rgba8snorm", Tier1, Nothing},
    {"rgba8uint", Nothing, Nothing, Tier2},
    {"rgba8sint", Nothing, Nothing, Tier2},
    {"bgra8unorm", Nothing, Bgra8},
    {"bgra8unorm-srgb"},
    {"rgb10a2uint", Nothing, Tier1},
    {"rgb10a2unorm", Nothing, Tier1},
    {"rg11b10ufloat", Rg11b10, Tier1},
    {"rgb9e5ufloat", Impossible},
    {"rg32float", Nothing, Nothing},
    {"rg32uint", Nothing, Nothing},
    {"rg32sint", Nothing, Nothing},
    {"rgba16unorm", Nothing, Tier1, Impossible, Tier1},
    {"rgba16snorm", Nothing, Tier1, Impossible, Tier1},
    {"rgba16uint", Nothing, Nothing, Tier2},
    {"rgba16sint", Nothing, Nothing, Tier2},
    {"rgba16float", Nothing, Nothing, Tier2},
    {"rgba32float", Nothing, Nothing, Tier2},
    {"rgba32uint", Nothing, Nothing, Tier2},
    {"rgba32sint", Nothing, Nothing, Tier2},
    {"stencil8"},
    {"depth16unorm"},
    {"depth24plus"},
    {"depth24plus-stencil8"},
    {"depth32float"},
    {"depth32float-stencil8", Nothing, Impossible, Impossible, Depth32Stencil8},
};
static_assert(std::size(kFormats) == WGPUTextureFormat_Depth32FloatStencil8);

void require_met(Format::Need need, const Format& format, std::string_view use, const Capabilities& device) {
  struct Feature {
    WGPUFeatureName number;
    std::string_view name;
  };
  constexpr std::array<Feature, 5> kFeatures{
      {{WGPUFeatureName_TextureFormatsTier1, "texture-formats-tier1"},
       {WGPUFeatureName_TextureFormatsTier2, "texture-formats-tier2"},
       {WGPUFeatureName_RG11B10UfloatRenderable, "rg11b10ufloat-renderable"},
       {WGPUFeatureName_BGRA8UnormStorage, "bgra8unorm-storage"},
       {WGPUFeatureName_Depth32FloatStencil8, "depth32float-stencil8"}}};
  if (need == Nothing) return;
  require(need != Impossible, "the format '{}' cannot be used{}", format.name, use);
  const Feature& feature = kFeatures[static_cast<size_t>(need) - static_cast<size_t>(Tier1)];
  require(device.has(feature.number), "the format '{}' needs the feature '{}'{}", format.name, feature.name,
          use);
}

}  // namespace

const Format& Format::of(WGPUTextureFormat number, const Capabilities& device) {
  require(number < WGPUTextureFormat_BC1RGBAUnorm || number > WGPUTextureFormat_ASTC12x12UnormSrgb,
          "compressed formats are not supported");
  const uint32_t index = static_cast<uint32_t>(number) - 1;
  require(index < std::size(kFormats), "there is no format numbered {:#x}", index + 1);
  require_met(kFormats[index].to_exist, kFormats[index], "", device);
  return kFormats[index];
}

const Format* Format::find(std::string_view name) {
  const Format* found = std::ranges::find(kFormats, name, &Format::name);
  return found == std::end(kFormats) ? nullptr : found;
}

WGPUTextureFormat Format::number() const { return static_cast<WGPUTextureFormat>(this - kFormats + 1); }

const Format& Format::aspect(WGPUTextureAspect which) const {
  require(which <= WGPUTextureAspect_DepthOnly, "the aspect is unknown");
  if (which <= WGPUTextureAspect_All) return *this;
  const bool is_depth = which == WGPUTextureAspect_DepthOnly;
  require(is_depth ? has_depth() : has_stencil(), "the format '{}' has no {} aspect", name,
          is_depth ? "depth" : "stencil");
  return *find(is_depth ? name.substr(0, name.find('-')) : "stencil8");
}

const TexelFormat& Format::texels() const { return texel_format(name); }

bool Format::equals_but_for_srgb(const Format& other) const {
  return without_srgb(name) == without_srgb(other.name);
}

bool Format::can_be_sampled_as(WGPUTextureSampleType type, const Capabilities& device) const {
  const TexelFormat& format = texels();
  switch (type) {
    case WGPUTextureSampleType_Sint: return format.scalar() == Scalar::I32;
    case WGPUTextureSampleType_Uint: return format.scalar() == Scalar::U32;
    case WGPUTextureSampleType_Depth: return has_depth();
    case WGPUTextureSampleType_UnfilterableFloat: return format.scalar() == Scalar::F32;
    default: break;
  }
  if (format.scalar() != Scalar::F32 || has_depth()) return false;
  if (format.bits[0] == 16) return format.encoding == TexelFormat::Encoding::Float;
  return format.bits[0] != 32 || device.has(WGPUFeatureName_Float32Filterable);
}

void Format::require_storage(WGPUStorageTextureAccess access, const Capabilities& device) const {
  require_met(to_store, *this, " for storage", device);
  if (access == WGPUStorageTextureAccess_ReadWrite)
    require_met(to_read_and_write, *this, " for 'read-write' storage", device);
  if (access == WGPUStorageTextureAccess_ReadOnly && to_store == Bgra8)
    require_met(Impossible, *this, " for 'read-only' storage", device);
}

void Format::require_usage(WGPUTextureUsage usage, const Capabilities& device) const {
  if (usage & WGPUTextureUsage_StorageBinding) require_storage(WGPUStorageTextureAccess_WriteOnly, device);
  if (usage & WGPUTextureUsage_RenderAttachment)
    require_met(to_render, *this, " for RENDER_ATTACHMENT", device);
}

std::string_view name_of(WGPUTextureViewDimension dimension) {
  constexpr std::array kNames{"'1d'", "'2d'", "'2d-array'", "'cube'", "'cube-array'", "'3d'"};
  return kNames.at(dimension - WGPUTextureViewDimension_1D);
}

std::string_view name_of(WGPUTextureSampleType type) {
  constexpr std::array kNames{"'float'", "'unfilterable-float'", "'depth'", "'sint'", "'uint'"};
  return kNames.at(type - WGPUTextureSampleType_Float);
}

std::string_view name_of(WGPUStorageTextureAccess access) {
  constexpr std::array kNames{"'write-only'", "'read-only'", "'read-write'"};
  return kNames.at(access - WGPUStorageTextureAccess_WriteOnly);
}

std::string_view name_of(WGPUSamplerBindingType type) {
  constexpr std::array kNames{"'filtering'", "'non-filtering'", "'comparison'"};
  return kNames.at(type - WGPUSamplerBindingType_Filtering);
}

}  // namespace lanework::webgpu
