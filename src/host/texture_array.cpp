#include "host/texture_array.h"

#include <algorithm>
#include <array>

#include "base/limits.h"
#include "base/wording.h"
#include "host/refuse.h"

namespace lanework::host {
namespace {

using Dimension = TextureType::Dimension;
using Encoding = TexelFormat::Encoding;

struct Axis {
  std::string_view name;
  uint32_t TextureShape::* extent;
};

std::vector<Axis> axes_for(Dimension dimension) {
  constexpr Axis kWidth{"width", &TextureShape::width};
  constexpr Axis kHeight{"height", &TextureShape::height};
  constexpr Axis kLayers{"layers", &TextureShape::layers};
  switch (dimension) {
    case Dimension::Buffer:
    case Dimension::D1: return {kWidth};
    case Dimension::D1Array: return {kLayers, kWidth};
    case Dimension::D2: return {kHeight, kWidth};
    case Dimension::D3: return {{"depth", &TextureShape::depth}, kHeight, kWidth};
    default: return {kLayers, kHeight, kWidth};
  }
}

uint32_t stored_channels(const TexelFormat& format) { return format.is_packed() ? 1 : format.channels(); }

bool holds(const TexelFormat& format, Dtype dtype, uint64_t channels) {
  return Dtype::of(stored_scalar(format)) == dtype && stored_channels(format) == channels;
}

const TexelFormat& infer_format(Dtype dtype, uint32_t channels, const Binding& binding,
                                const TextureType& type) {
  if (const TexelFormat& usual = texel_format(type.format);
      type.requires_format || holds(usual, dtype, channels))
    return usual;
  for (const TexelFormat& format : texel_formats()) {
    if (!format.is_packed() && format.scalar() == type.scalar && holds(format, dtype, channels))
      return format;
  }
  refuse("the array holds {} values, but {} needs {}", dtype.name(), binding.type->name,
         type.scalar == Scalar::F32 ? "float32 or float16, or integers of 8 or 16 bits, which are normalised"
         : type.scalar == Scalar::I32 ? "int8, int16 or int32"
                                      : "uint8, uint16 or uint32");
}

}  // namespace

std::string_view name_of_dimension(Dimension dimension) {
  constexpr std::array<std::string_view, 8> kNames = {"1d", "1d-array", "2d",         "2d-array",
                                                      "3d", "cube",     "cube-array", "buffer"};
  return kNames[static_cast<size_t>(dimension)];
}

uint32_t axes_of(Dimension dimension) { return axes_for(dimension).size(); }

Scalar stored_scalar(const TexelFormat& format) {
  if (format.is_packed()) return Scalar::U32;
  if (format.bits[0] == 32) return format.scalar();
  if (format.encoding == Encoding::Float) return Scalar::F16;
  const bool has_sign = format.encoding == Encoding::Snorm || format.encoding == Encoding::Sint;
  if (format.bits[0] == 16) return has_sign ? Scalar::I16 : Scalar::U16;
  return has_sign ? Scalar::I8 : Scalar::U8;
}

ArrayType array_type_of(const TextureShape& shape, Dimension dimension) {
  const TexelFormat& format = texel_format(shape.format);
  ArrayType array{.dtype = Dtype::of(stored_scalar(format))};
  for (const Axis& axis : axes_for(dimension)) array.shape.push_back(shape.*axis.extent);
  array.shape.push_back(stored_channels(format));
  return array;
}

TextureShape texture_shape_of(std::span<const uint64_t> extents, Dimension dimension,
                              std::string_view format) {
  TextureShape shape{.format = std::string(format)};
  for (size_t i = 0; const Axis& axis : axes_for(dimension)) {
    const uint64_t extent = extents[i++];
    if (extent == 0 || extent > limits::kTextureExtent)
      refuse("a texture's {} must be from 1 to {}, not {}", axis.name, limits::kTextureExtent, extent);
    shape.*axis.extent = static_cast<uint32_t>(extent);
  }
  return shape;
}

TextureShape texture_shape_of(const ArrayType& array, const Binding& binding, std::string_view format) {
  if (!binding.texture) refuse("{} is not a texture", binding.type->name);
  const TextureType& type = *binding.texture;
  const std::vector<Axis> axes = axes_for(type.dimension);
  const size_t rank = array.shape.size();
  const uint64_t channels = rank == axes.size() + 1 ? array.shape.back() : rank == axes.size() ? 1 : 0;
  if (channels == 0 || channels > 4) {
    std::string wanted;
    for (const Axis& axis : axes) wanted += fmt::format("{}, ", axis.name);
    refuse("the array has the shape {}, but {} needs ({}channels), with 1 to 4 channels",
           spell_shape(array.shape), binding.type->name, wanted);
  }
  const TexelFormat& chosen =
      format.empty() ? infer_format(array.dtype, channels, binding, type) : texel_format(format);
  if (!holds(chosen, array.dtype, channels)) {
    refuse("the array has {} of {}, but the format '{}' needs {} of {}", counted(channels, "channel"),
           array.dtype.name(), chosen.name, stored_channels(chosen), Dtype::of(stored_scalar(chosen)).name());
  }
  return texture_shape_of(array.shape, type.dimension, chosen.name);
}

TextureShape join_levels(std::span<const TextureShape> levels) {
  TextureShape expected = levels.front();
  for (size_t i = 1; i < levels.size(); ++i) {
    for (uint32_t* extent : {&expected.width, &expected.height, &expected.depth})
      *extent = std::max(*extent / 2, 1U);
    if (levels[i] == expected) continue;
    refuse("level {} is {} in '{}', but must be {} in '{}'", i, spell_extents(levels[i]), levels[i].format,
           spell_extents(expected), expected.format);
  }
  TextureShape whole = levels.front();
  whole.levels = levels.size();
  return whole;
}

std::string spell_extents(const TextureShape& shape) {
  const uint32_t third = shape.depth * shape.layers;
  return fmt::format("{}x{}{}", shape.width, shape.height, third == 1 ? "" : fmt::format("x{}", third));
}

}  // namespace lanework::host
