#include "webgpu/texture.h"

#include <bit>
#include <span>

#include "lanework/error.h"
#include "webgpu/memory.h"

namespace lanework::webgpu {
namespace {

/// Indexed by bit position.
constexpr std::array kUsageNames{"COPY_SRC",        "COPY_DST",          "TEXTURE_BINDING",
                                 "STORAGE_BINDING", "RENDER_ATTACHMENT", "TRANSIENT_ATTACHMENT"};

void validate_size(const Texture& texture) {
  const WGPULimits& limits = texture.device->limits();
  const auto [width, height, depth] = texture.size;
  const auto within = [&](uint32_t extent, uint32_t most, std::string_view limit) {
    require(extent <= most, "{} is {}x{}x{}, but {} is {}", texture, width, height, depth, limit, most);
  };
  require(std::min({width, height, depth}) != 0, "{} is {}x{}x{}, so it is empty", texture, width, height,
          depth);
  uint32_t most_levels = 1;
  if (texture.dimension == WGPUTextureDimension_1D) {
    within(width, limits.maxTextureDimension1D, "maxTextureDimension1D");
    require(height == 1 && depth == 1, "{} is '1d', so it cannot be {}x{}x{}", texture, width, height, depth);
  } else if (texture.is_3d()) {
    within(std::max({width, height, depth}), limits.maxTextureDimension3D, "maxTextureDimension3D");
    most_levels = runtime::most_levels(width, height, depth);
  } else {
    within(std::max(width, height), limits.maxTextureDimension2D, "maxTextureDimension2D");
    within(depth, limits.maxTextureArrayLayers, "maxTextureArrayLayers");
    most_levels = runtime::most_levels(width, height, 1);
  }
  require(texture.levels != 0 && texture.levels <= most_levels,
          "the mipLevelCount of {} is {}, but must be from 1 to {}", texture, texture.levels, most_levels);
}

void validate_usage(const Texture& texture) {
  const WGPUTextureUsage usage = texture.usage;
  require(usage != 0, "{} has no usage", texture);
  require(usage >> kUsageNames.size() == 0, "the usage of {} is {:#x}, which has unknown bits", texture,
          usage);
  texture.format->require_usage(usage, texture.device->capabilities);
  require(!(usage & WGPUTextureUsage_RenderAttachment) || texture.dimension != WGPUTextureDimension_1D,
          "{} is '1d', so it cannot have the usage RENDER_ATTACHMENT", texture);
  if (!(usage & WGPUTextureUsage_TransientAttachment)) return;
  require(usage == (WGPUTextureUsage_TransientAttachment | WGPUTextureUsage_RenderAttachment),
          "{} has the usage TRANSIENT_ATTACHMENT, which goes with RENDER_ATTACHMENT and no other", texture);
  require(!texture.is_3d() && texture.layers() == 1 && texture.levels == 1 && texture.view_formats.empty(),
          "{} is transient, so it must be one '2d' image with no viewFormats", texture);
}

void validate(Texture& texture, std::span<const WGPUTextureFormat> view_formats) {
  const Capabilities& capabilities = texture.device->capabilities;
  const Format& format = *(texture.format = &Format::of(texture.format_number, capabilities));
  require(texture.samples != 4, "{} has a sampleCount of 4, but multisampling is not supported", texture);
  require(texture.samples == 1, "the sampleCount of {} is {}, but must be 1", texture, texture.samples);
  require(texture.dimension <= WGPUTextureDimension_3D, "the dimension of {} is unknown", texture);
  require(format.is_colour() || texture.dimension == WGPUTextureDimension_2D,
          "{} has the format '{}', so it must be '2d'", texture, format.name);
  for (const WGPUTextureFormat number : view_formats) {
    const Format& other = *texture.view_formats.emplace_back(&Format::of(number, capabilities));
    require(format.equals_but_for_srgb(other), "{} has the format '{}', so it cannot be viewed as '{}'",
            texture, format.name, other.name);
  }
  validate_size(texture);
  validate_usage(texture);
}

/// Returns the bytes that the plane takes.
uint64_t add_plane(Texture& texture, const Format& aspect) try {
  const auto [width, height, depth] = texture.size;
  const TextureShape shape{std::string(aspect.name), width,         height, depth / texture.layers(),
                           texture.layers(),         texture.levels};
  texture.planes.push_back({runtime::TextureLayout(shape)});
  return texture.planes.back().layout.bytes;
} catch (const Error& error) {
  throw Refusal{fmt::format("{} is too large: {}", texture, error.what()), WGPUErrorType_OutOfMemory};
}

void allocate(Texture& texture) {
  const Format& format = *texture.format;
  uint64_t bytes =
      add_plane(texture, format.has_depth() ? format.aspect(WGPUTextureAspect_DepthOnly) : format);
  if (format.is_combined()) bytes += add_plane(texture, format.aspect(WGPUTextureAspect_StencilOnly));
  texture.memory = allocate_for(texture, bytes, texture.device->backend().is_on_host());
  auto* address = static_cast<std::byte*>(texture.memory->address());
  for (Texture::Plane& plane : texture.planes)
    plane.address = std::exchange(address, address + plane.layout.bytes);
}

}  // namespace

void require_texture_usage(const Child& object, WGPUTextureUsage usage, WGPUTextureUsage wanted) {
  require(usage & wanted, "{} lacks the usage {}", object, kUsageNames[std::countr_zero(wanted)]);
}

void Texture::require_usage(WGPUTextureUsage wanted) const { require_texture_usage(*this, usage, wanted); }

void Texture::require_available() const { require(memory != nullptr, "{} has been destroyed", *this); }

}  // namespace lanework::webgpu

using namespace lanework::webgpu;

WGPUTexture wgpuDeviceCreateTexture(WGPUDevice device, const WGPUTextureDescriptor* descriptor) {
  return of(device)->create<Texture>("createTexture", label_of(descriptor), [&](Texture& texture) {
    texture.usage = descriptor->usage;
    if (descriptor->dimension != WGPUTextureDimension_Undefined) texture.dimension = descriptor->dimension;
    texture.size = descriptor->size;
    texture.format_number = descriptor->format;
    texture.levels = descriptor->mipLevelCount;
    texture.samples = descriptor->sampleCount;
    validate(texture, {descriptor->viewFormats, descriptor->viewFormatCount});
    allocate(texture);
  });
}

void wgpuTextureDestroy(WGPUTexture texture) {
  const Device::Lock lock(*of(texture)->device);
  of(texture)->memory = nullptr;
}

uint32_t wgpuTextureGetWidth(WGPUTexture texture) { return of(texture)->size.width; }
uint32_t wgpuTextureGetHeight(WGPUTexture texture) { return of(texture)->size.height; }
uint32_t wgpuTextureGetDepthOrArrayLayers(WGPUTexture texture) {
  return of(texture)->size.depthOrArrayLayers;
}
uint32_t wgpuTextureGetMipLevelCount(WGPUTexture texture) { return of(texture)->levels; }
uint32_t wgpuTextureGetSampleCount(WGPUTexture texture) { return of(texture)->samples; }
WGPUTextureDimension wgpuTextureGetDimension(WGPUTexture texture) { return of(texture)->dimension; }
WGPUTextureFormat wgpuTextureGetFormat(WGPUTexture texture) { return of(texture)->format_number; }
WGPUTextureUsage wgpuTextureGetUsage(WGPUTexture texture) { return of(texture)->usage; }
/// Only a device in compatibility mode has one.
WGPUTextureViewDimension wgpuTextureGetTextureBindingViewDimension(WGPUTexture /*any*/) {
  return WGPUTextureViewDimension_Undefined;
}
