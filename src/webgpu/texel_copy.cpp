// The copies to and from textures.
#include <algorithm>
#include <cstring>
#include <span>

#include "webgpu/encoder.h"
#include "webgpu/memory.h"

namespace lanework::webgpu {
namespace {

using command::CopyTexels;

/// A box in one level of a texture.
struct Box {
  /// Throws a Refusal unless the box may be copied.
  Box(const Texture& whole, const WGPUTexelCopyTextureInfo& given, const WGPUExtent3D& extent)
      : texture(whole),
        aspect(whole.format->aspect(given.aspect)),
        level(given.mipLevel),
        origin(given.origin),
        size(extent) {
    require(level < texture.levels, "{} has no level {}, since it has {}", texture, level, texture.levels);
    const auto [width, height, depth] = texture.extents(level);
    require(uint64_t{origin.x} + size.width <= width && uint64_t{origin.y} + size.height <= height &&
                uint64_t{origin.z} + size.depthOrArrayLayers <= depth,
            "{}x{}x{} texels from {},{},{} pass the end of level {} of {}, which is {}x{}x{}", size.width,
            size.height, size.depthOrArrayLayers, origin.x, origin.y, origin.z, level, texture, width, height,
            depth);
    require(aspect.is_colour() || (size.width == width && size.height == height),
            "{} has the format '{}', so a copy must take whole images", texture, texture.format->name);
  }

  bool is_empty() const { return std::min({size.width, size.height, size.depthOrArrayLayers}) == 0; }

  CopyTexels::Rows rows_in(const Texture::Plane& plane) const {
    const auto [width, height, depth] = texture.extents(level);
    const uint64_t texel = plane.layout.format->bytes();
    const uint64_t first = (uint64_t{origin.z} * height + origin.y) * width + origin.x;
    return {plane.address + plane.layout.offset_of(level) + first * texel, texel * width,
            texel * width * height};
  }

  /// A copy of the box in one plane, with that as both its source and its destination.
  CopyTexels copy_in(const Texture::Plane& plane) const {
    const CopyTexels::Rows rows = rows_in(plane);
    return {rows, rows, uint64_t{size.width} * plane.layout.format->bytes(), size.height,
            size.depthOrArrayLayers};
  }

  /// The plane to copy to or from plain bytes. Throws a Refusal if the format does not allow that.
  const Texture::Plane& plane_for_bytes(bool is_written) const {
    require(!aspect.is_combined(), "{} has the format '{}', so the copy must name one aspect", texture,
            aspect.name);
    const WGPUTextureFormat number = aspect.number();
    require(
        number != WGPUTextureFormat_Depth24Plus && (!is_written || number != WGPUTextureFormat_Depth32Float),
        "the depth of {}, which is '{}', can be copied only {} a texture", texture, aspect.name,
        is_written ? "from" : "to");
    return texture.plane(aspect);
  }

  const Texture& texture;
  const Format& aspect;
  const uint32_t level;
  const WGPUOrigin3D origin;
  const WGPUExtent3D size;
};

/// Finds the rows of a copy in plain bytes. Throws a Refusal if they do not fit.
CopyTexels::Rows rows_in(std::span<std::byte> bytes, const WGPUTexelCopyBufferLayout& layout,
                         const CopyTexels& copy) {
  const bool has_pitch = layout.bytesPerRow != WGPU_COPY_STRIDE_UNDEFINED;
  const bool has_height = layout.rowsPerImage != WGPU_COPY_STRIDE_UNDEFINED;
  require(has_pitch || (copy.rows <= 1 && copy.images <= 1), "a copy of several rows needs bytesPerRow");
  require(has_height || copy.images <= 1, "a copy of several images needs rowsPerImage");
  const uint64_t pitch = has_pitch ? layout.bytesPerRow : copy.row_bytes;
  const uint64_t height = has_height ? layout.rowsPerImage : copy.rows;
  require(pitch >= copy.row_bytes, "bytesPerRow is {}, but a row takes {}", pitch, copy.row_bytes);
  require(height >= copy.rows, "rowsPerImage is {}, but an image has {}", height, copy.rows);

  // The sum can pass 2^64. A double is exact for every size that could fit.
  auto needed = static_cast<double>(layout.offset);
  if (copy.images != 0) needed += static_cast<double>(pitch * height) * (copy.images - 1);
  if (copy.images != 0 && copy.rows != 0)
    needed += static_cast<double>(pitch * (copy.rows - 1) + copy.row_bytes);
  require(needed <= static_cast<double>(bytes.size()), "the texels end at byte {:.0f}, but there are only {}",
          needed, bytes.size());
  return {bytes.data() + layout.offset, pitch, pitch * height};
}

void copy_with_buffer(CommandEncoder& encoder, const WGPUTexelCopyBufferInfo& in_buffer,
                      const WGPUTexelCopyTextureInfo& in_texture, const WGPUExtent3D& size,
                      bool is_to_texture) {
  constexpr uint32_t kRowAlignment = 256;
  const Buffer& buffer =
      encoder.use(in_buffer.buffer, is_to_texture ? WGPUBufferUsage_CopySrc : WGPUBufferUsage_CopyDst);
  const Box box(
      encoder.use(in_texture.texture, is_to_texture ? WGPUTextureUsage_CopyDst : WGPUTextureUsage_CopySrc),
      in_texture, size);
  const Texture::Plane& plane = box.plane_for_bytes(is_to_texture);
  const WGPUTexelCopyBufferLayout& layout = in_buffer.layout;
  if (layout.bytesPerRow != WGPU_COPY_STRIDE_UNDEFINED)
    require_multiple("bytesPerRow", layout.bytesPerRow, kRowAlignment);
  require_multiple("the offset", layout.offset, box.aspect.is_colour() ? plane.layout.format->bytes() : 4);
  CopyTexels copy = box.copy_in(plane);
  (is_to_texture ? copy.from : copy.to) = rows_in({buffer.address, buffer.size}, layout, copy);
  if (!box.is_empty()) encoder.recording.commands.emplace_back(copy);
}

void copy_between(CommandEncoder& encoder, const Box& from, const Box& to) {
  require(from.texture.format->equals_but_for_srgb(*to.texture.format),
          "{} has the format '{}', but {} has '{}'", from.texture, from.texture.format->name, to.texture,
          to.texture.format->name);
  require(&from.aspect == from.texture.format && &to.aspect == to.texture.format,
          "a copy between textures must take every aspect");
  if (&from.texture == &to.texture && from.level == to.level) {
    const uint32_t count = from.size.depthOrArrayLayers;
    require(from.texture.dimension == WGPUTextureDimension_2D &&
                !TextureView::Span{from.origin.z, count}.overlaps({to.origin.z, count}),
            "the source and the destination share a layer in level {} of {}", from.level, from.texture);
  }
  for (size_t i = 0; i < from.texture.planes.size() && !from.is_empty(); ++i) {
    CopyTexels copy = from.copy_in(from.texture.planes[i]);
    copy.to = to.rows_in(to.texture.planes[i]);
    encoder.recording.commands.emplace_back(copy);
  }
}

void write(Device& device, const Box& box, std::span<std::byte> data,
           const WGPUTexelCopyBufferLayout& layout) {
  CopyTexels copy = box.copy_in(box.plane_for_bytes(true));
  copy.from = rows_in(data, layout, copy);
  if (box.is_empty() || device.is_lost()) return;
  const std::shared_ptr<runtime::Memory>& memory = box.texture.memory;
  if (device.backend().is_on_host() && is_idle(memory)) return copy.run(nullptr);

  const uint64_t image_bytes = copy.row_bytes * copy.rows;
  const std::shared_ptr<runtime::Memory> staging = runtime::allocate_on_host(image_bytes * copy.images);
  CopyTexels packing = copy;
  copy.from = packing.to = {static_cast<std::byte*>(staging->address()), copy.row_bytes, image_bytes};
  packing.run(nullptr);
  device.enqueue([&backend = device.backend(), copy, kept = std::array{memory, staging}] {
    copy.run(&backend);
    backend.finish();
  });
}

}  // namespace

void CopyTexels::run(runtime::Backend* backend) const {
  const bool joins_rows = rows == 1 || (from.row_pitch == row_bytes && to.row_pitch == row_bytes);
  const uint64_t image_bytes = row_bytes * rows;
  const bool joins_images = joins_rows && from.image_pitch == image_bytes && to.image_pitch == image_bytes;
  const uint64_t bytes = joins_images ? image_bytes * images : joins_rows ? image_bytes : row_bytes;
  for (uint32_t image = 0; image < (joins_images ? 1 : images); ++image) {
    for (uint32_t row = 0; row < (joins_rows ? 1 : rows); ++row) {
      if (backend) {
        backend->copy(to.at(image, row), from.at(image, row), bytes);
      } else {
        std::memcpy(to.at(image, row), from.at(image, row), bytes);
      }
    }
  }
}

}  // namespace lanework::webgpu

using namespace lanework::webgpu;

void wgpuCommandEncoderCopyBufferToTexture(WGPUCommandEncoder encoder, const WGPUTexelCopyBufferInfo* source,
                                           const WGPUTexelCopyTextureInfo* destination,
                                           const WGPUExtent3D* size) {
  encode(*of(encoder), "copyBufferToTexture",
         [&] { copy_with_buffer(*of(encoder), *source, *destination, *size, true); });
}

void wgpuCommandEncoderCopyTextureToBuffer(WGPUCommandEncoder encoder, const WGPUTexelCopyTextureInfo* source,
                                           const WGPUTexelCopyBufferInfo* destination,
                                           const WGPUExtent3D* size) {
  encode(*of(encoder), "copyTextureToBuffer",
         [&] { copy_with_buffer(*of(encoder), *destination, *source, *size, false); });
}

void wgpuCommandEncoderCopyTextureToTexture(WGPUCommandEncoder handle, const WGPUTexelCopyTextureInfo* source,
                                            const WGPUTexelCopyTextureInfo* destination,
                                            const WGPUExtent3D* size) {
  CommandEncoder& encoder = *of(handle);
  encode(encoder, "copyTextureToTexture", [&] {
    const Box from(encoder.use(source->texture, WGPUTextureUsage_CopySrc), *source, *size);
    const Box to(encoder.use(destination->texture, WGPUTextureUsage_CopyDst), *destination, *size);
    copy_between(encoder, from, to);
  });
}

void wgpuQueueWriteTexture(WGPUQueue queue, const WGPUTexelCopyTextureInfo* destination, const void* data,
                           size_t data_size, const WGPUTexelCopyBufferLayout* layout,
                           const WGPUExtent3D* size) {
  Device& device = *static_cast<Device*>(queue);
  device.attempt("writeTexture", [&] {
    const Texture& texture = device.usable(of(destination->texture));
    texture.require_available();
    texture.require_usage(WGPUTextureUsage_CopyDst);
    write(device, Box(texture, *destination, *size),
          {static_cast<std::byte*>(const_cast<void*>(data)), data_size}, *layout);
  });
}
