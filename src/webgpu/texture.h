// Textures and their views.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "runtime/textures.h"
#include "webgpu/device.h"
#include "webgpu/format.h"

namespace lanework::webgpu {

struct Texture final : ChildAs<Texture, WGPUTextureImpl> {
  static constexpr std::string_view kKind = "texture";
  using ChildAs::ChildAs;

  /// The texels of one aspect.
  struct Plane {
    runtime::TextureLayout layout;
    std::byte* address = nullptr;
  };

  void require_usage(WGPUTextureUsage wanted) const;
  /// Throws if it has been destroyed.
  void require_available() const;
  bool is_3d() const { return dimension == WGPUTextureDimension_3D; }
  uint32_t layers() const { return is_3d() ? 1 : size.depthOrArrayLayers; }
  /// A level's width, its height, and its depth or layers.
  std::array<uint32_t, 3> extents(uint32_t level) const {
    return planes[0].layout.descriptor.extents(level, is_3d());
  }
  /// Takes the format of one of its aspects.
  const Plane& plane(const Format& aspect) const {
    return aspect.has_stencil() ? planes.back() : planes.front();
  }

  // As in the descriptor, even if that is invalid.
  WGPUTextureUsage usage = 0;
  WGPUTextureDimension dimension = WGPUTextureDimension_2D;
  WGPUExtent3D size{};
  WGPUTextureFormat format_number{};
  uint32_t levels = 0;
  uint32_t samples = 0;

  const Format* format = nullptr;
  std::vector<const Format*> view_formats;
  std::vector<Plane> planes;  ///< One, or those of depth and stencil. They never change.
  /// Null after the texture is destroyed. Queued work holds its own references.
  std::shared_ptr<runtime::Memory> memory;
};

struct TextureView final : ChildAs<TextureView, WGPUTextureViewImpl> {
  static constexpr std::string_view kKind = "texture view";
  using ChildAs::ChildAs;

  /// Some consecutive levels or layers.
  struct Span {
    uint32_t first = 0;
    uint32_t count = 0;

    bool overlaps(const Span& other) const {
      return std::max(first, other.first) < std::min(first + count, other.first + other.count);
    }
  };

  bool overlaps(const TextureView& other) const;

  Ref<Texture> texture;
  const Format* format = nullptr;
  WGPUTextureViewDimension dimension{};
  WGPUTextureUsage usage = 0;
  Span levels;
  Span layers;

  // What a kernel is given. A view of both depth and stencil has none of these.
  ir::Handle handle;
  runtime::BoundBuffer texels;  ///< From its first texel to its last.
  ir::TextureDescriptor descriptor;
};

/// Throws unless `usage`, which is that of the object, includes `wanted`.
void require_texture_usage(const Child& object, WGPUTextureUsage usage, WGPUTextureUsage wanted);

}  // namespace lanework::webgpu
