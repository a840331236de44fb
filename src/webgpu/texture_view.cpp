#include <algorithm>

#include "webgpu/texture.h"

namespace lanework::webgpu {
namespace {

WGPUTextureViewDimension usual_dimension(const Texture& texture) {
  if (texture.dimension == WGPUTextureDimension_1D) return WGPUTextureViewDimension_1D;
  if (texture.is_3d()) return WGPUTextureViewDimension_3D;
  return texture.layers() == 1 ? WGPUTextureViewDimension_2D : WGPUTextureViewDimension_2DArray;
}

/// An undefined count takes all that remain.
TextureView::Span span_of(const Texture& texture, std::string_view what, uint32_t first, uint32_t count,
                          uint32_t total) {
  static_assert(WGPU_MIP_LEVEL_COUNT_UNDEFINED == WGPU_ARRAY_LAYER_COUNT_UNDEFINED);
  require(first < total, "{} has no {} {}, since it has {}", texture, what, first, total);
  if (count == WGPU_MIP_LEVEL_COUNT_UNDEFINED) count = total - first;
  require(count != 0, "a view needs at least one {}", what);
  require(count <= total - first, "{} {}s from {} pass the end of {}, which has {}", count, what, first,
          texture, total);
  return {first, count};
}

void choose_format(TextureView& view, const WGPUTextureViewDescriptor& given) {
  const Texture& texture = *view.texture;
  const Capabilities& capabilities = view.device->capabilities;
  const Format& aspect = texture.format->aspect(given.aspect);
  view.format =
      given.format == WGPUTextureFormat_Undefined ? &aspect : &Format::of(given.format, capabilities);
  require(view.format == &aspect ||
              (aspect.is_colour() && std::ranges::count(texture.view_formats, view.format) != 0),
          "{} cannot be viewed as '{}', which is neither '{}' nor one of its viewFormats", texture,
          view.format->name, aspect.name);

  view.usage = given.usage == WGPUTextureUsage_None ? texture.usage : given.usage;
  require((view.usage & ~texture.usage) == 0, "the usage is {:#x}, but {} has only {:#x}", view.usage,
          texture, texture.usage);
  require(view.usage == texture.usage || !(texture.usage & WGPUTextureUsage_TransientAttachment),
          "{} is transient, so a view must have all of its usage", texture);
  view.format->require_usage(view.usage, capabilities);
}

void choose_part(TextureView& view, const WGPUTextureViewDescriptor& given) {
  const Texture& texture = *view.texture;
  const WGPUTextureViewDimension usual = usual_dimension(texture);
  const WGPUTextureViewDimension dimension = view.dimension =
      chosen("dimension", given.dimension, WGPUTextureViewDimension_1D, WGPUTextureViewDimension_3D, usual);
  const bool is_planar = dimension != WGPUTextureViewDimension_1D && dimension != WGPUTextureViewDimension_3D;
  require(is_planar ? texture.dimension == WGPUTextureDimension_2D : dimension == usual,
          "{} is {}, so a view of it cannot be {}", texture, name_of(usual), name_of(dimension));

  const bool is_cube =
      dimension == WGPUTextureViewDimension_Cube || dimension == WGPUTextureViewDimension_CubeArray;
  const bool is_array =
      dimension == WGPUTextureViewDimension_2DArray || dimension == WGPUTextureViewDimension_CubeArray;
  const uint32_t unit = is_cube ? 6 : 1;
  const bool takes_unit = !is_array && given.arrayLayerCount == WGPU_ARRAY_LAYER_COUNT_UNDEFINED;
  view.levels = span_of(texture, "level", given.baseMipLevel, given.mipLevelCount, texture.levels);
  view.layers = span_of(texture, "layer", given.baseArrayLayer, takes_unit ? unit : given.arrayLayerCount,
                        texture.layers());
  require(is_array ? view.layers.count % unit == 0 : view.layers.count == unit,
          "a {} view has {} layers, but must have {}{}", name_of(dimension), view.layers.count,
          is_array ? "a multiple of " : "", unit);
  require(!is_cube || texture.size.width == texture.size.height,
          "a cube's faces must be square, but {} is {}x{}", texture, texture.size.width, texture.size.height);
}

void refuse_swizzle(const WGPUChainedStruct* chain) {
  const auto* given =
      find_chained<WGPUTextureComponentSwizzleDescriptor>(chain, WGPUSType_TextureComponentSwizzleDescriptor);
  if (!given) return;
  uint32_t own = WGPUComponentSwizzle_R;
  for (const WGPUComponentSwizzle source :
       {given->swizzle.r, given->swizzle.g, given->swizzle.b, given->swizzle.a}) {
    require(source == WGPUComponentSwizzle_Undefined || source == own,
            "lanework lacks the feature 'texture-component-swizzle'");
    ++own;
  }
}

void locate_texels(TextureView& view) {
  const Texture& texture = *view.texture;
  const auto& [layout, address] = texture.plane(*view.format);
  const auto [width, height, depth] = texture.extents(view.levels.first);
  view.descriptor = {width, height, texture.is_3d() ? depth : view.layers.count, view.levels.count};
  uint64_t begin = 0;
  uint64_t end = 0;
  for (uint32_t level = 0; level < view.levels.count; ++level) {
    const auto [columns, rows, images] = view.descriptor.extents(level, texture.is_3d());
    const uint64_t image = uint64_t{columns} * rows;
    const uint64_t start = layout.descriptor.offsets[view.levels.first + level] + image * view.layers.first;
    if (level == 0) begin = start;
    view.descriptor.offsets[level] = static_cast<uint32_t>(start - begin);
    end = start + image * images;
  }
  const uint64_t bytes = layout.format->bytes();
  view.texels = {address + begin * bytes, (end - begin) * bytes, layout.bytes - end * bytes};
  view.handle = {&view.format->texels(), view.levels.count > 1};
}

}  // namespace

bool TextureView::overlaps(const TextureView& other) const {
  return texture.get() == other.texture.get() && format->has_stencil() == other.format->has_stencil() &&
         levels.overlaps(other.levels) && layers.overlaps(other.layers);
}

}  // namespace lanework::webgpu

using namespace lanework::webgpu;

WGPUTextureView wgpuTextureCreateView(WGPUTexture texture, const WGPUTextureViewDescriptor* descriptor) {
  const WGPUTextureViewDescriptor usual = WGPU_TEXTURE_VIEW_DESCRIPTOR_INIT;
  const WGPUTextureViewDescriptor& given = descriptor ? *descriptor : usual;
  Device& device = *of(texture)->device;
  return device.create<TextureView>("createView", label_of(descriptor), [&](TextureView& view) {
    view.texture = &device.usable(of(texture));
    refuse_swizzle(given.nextInChain);
    choose_format(view, given);
    choose_part(view, given);
    if (!view.format->is_combined()) locate_texels(view);
  });
}
