#include "cli/png_texture.h"

#include "base/texel_format.h"
#include "cli/png_format.h"
#include "cli/report.h"
#include "host/texture_array.h"

namespace lanework::cli {
namespace {

using Encoding = TexelFormat::Encoding;

constexpr uint32_t kRun = 64;
constexpr const char* kConversion = R"(
Texture2D<FROM> source : register(t0);
RWTexture2D<TO> target : register(u1);
[numthreads(RUN, 1, 1)] void convert(uint2 id : SV_DispatchThreadID) { target[id] = (TO)source[id]; })";

std::string vector_of(const TexelFormat& format) {
  return format.scalar() == Scalar::F32 ? "float4" : format.scalar() == Scalar::I32 ? "int4" : "uint4";
}

Texture relabelled(const Texture& texture, std::string_view format) {
  return {texture, {std::string(format), texture.shape().width, texture.shape().height}};
}

/// A PNG holds sRGB as it is encoded, so its bytes are moved as those of this format.
Texture converted(const Texture& source, const TexelFormat& format, const Device& device) {
  const TextureShape& shape = source.shape();
  if (shape.format == format.name) return source;
  const HlslOptions options{.defines = {{"FROM", vector_of(texel_format(shape.format))},
                                        {"TO", vector_of(format)},
                                        {"RUN", std::to_string(kRun)}}};
  const Texture target(device, {std::string(format.name), shape.width, shape.height});
  Kernel(device, Module::from_hlsl(kConversion, "<conversion>", options), {.cache = false})
      .dispatch({(shape.width + kRun - 1) / kRun, shape.height}, {{"source", source}, {"target", target}});
  return target;
}

/// The format of the samples that a PNG holds for a texture's format; null if there is none.
const TexelFormat* format_in_png(const TexelFormat& format) {
  const uint32_t channels = format.channels() == 2 ? 3 : format.channels();
  const uint32_t bits = format.bits[0] == 8 ? 8 : 16;
  switch (format.encoding) {
    case Encoding::Snorm:
    case Encoding::Sint: return nullptr;
    case Encoding::Uint:
      return format.bits[0] == 32 ? nullptr : find_texel_format(Encoding::Uint, bits, channels);
    case Encoding::Unorm: return find_texel_format(Encoding::Unorm, bits, channels);
    default: return find_texel_format(Encoding::Unorm, 8, channels);
  }
}

}  // namespace

Texture load_png(std::istream& file, const TextureType& type, std::string_view format, const Device& device) {
  const png::Picture picture = png::read(file, device);
  const Encoding encoding = type.scalar == Scalar::F32 ? Encoding::Unorm : Encoding::Uint;
  const TexelFormat* own = find_texel_format(encoding, picture.bits, 4);
  const TexelFormat* wanted = !format.empty()              ? &texel_format(format)
                              : type.requires_format       ? &texel_format(type.format)
                              : type.is_depth              ? find_texel_format(encoding, picture.bits, 1)
                              : type.scalar == Scalar::I32 ? &plain_format(Scalar::I32, 4)
                                                           : own;
  if (wanted->encoding == Encoding::SharedExponent)
    refuse("it cannot be converted to '{}', which is only read; use a .npy file", wanted->name);
  const Texture samples(picture.samples, {std::string(own->name), picture.width, picture.height});
  return relabelled(converted(samples, texel_format(without_srgb(wanted->name)), device), wanted->name);
}

void check_fits_png(const TextureShape& shape) {
  if (shape.depth * shape.layers != 1)
    refuse("a PNG holds one image, but the texture is {}; use a .npy file", host::spell_extents(shape));
  if (!format_in_png(texel_format(shape.format)))
    refuse("a PNG cannot hold the format '{}'; use a .npy file", shape.format);
}

void save_png(const Texture& texture, const Device& device, AtomicFile& file) {
  const TextureShape& shape = texture.shape();
  check_fits_png(shape);
  const TexelFormat& own = texel_format(without_srgb(shape.format));
  const TexelFormat& saved = *format_in_png(own);
  png::write({converted(relabelled(texture, own.name), saved, device), shape.width, shape.height,
              saved.channels(), saved.bits[0]},
             file);
}

}  // namespace lanework::cli
