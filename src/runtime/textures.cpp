#include "runtime/textures.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/wording.h"
#include "runtime/state.h"

namespace lanework::runtime {
namespace {

using Dimension = TextureType::Dimension;

std::string spell_size(const TextureShape& shape) {
  std::string text = fmt::format("{}x{}", shape.width, shape.height);
  if (shape.depth != 1) text += fmt::format("x{}", shape.depth);
  return shape.layers == 1 ? text : fmt::format("{} with {} layers", text, shape.layers);
}

}  // namespace

TextureLayout::TextureLayout(const TextureShape& given) : shape(given), format(&texel_format(given.format)) {
  const auto [least, most] = std::minmax({shape.width, shape.height, shape.depth, shape.layers});
  if (least == 0 || most > limits::kTextureExtent) {
    refuse(fmt::format("a texture cannot be {}: each extent must be from 1 to {}", spell_size(shape),
                       limits::kTextureExtent));
  }
  if (shape.depth != 1 && shape.layers != 1) refuse("a texture cannot have both a depth and layers");
  if (const uint32_t levels = most_levels(shape.width, shape.height, shape.depth);
      shape.levels == 0 || shape.levels > levels) {
    refuse(fmt::format("a texture of {} has from 1 to {}, not {}", spell_size(shape),
                       counted(levels, "level"), shape.levels));
  }
  descriptor = {shape.width, shape.height, shape.depth * shape.layers, shape.levels};
  const uint64_t texels = descriptor.pack_levels(shape.depth != 1);
  if (const uint64_t limit = most_texels(format->bytes()); texels > limit) {
    refuse(fmt::format("a texture of {} is over the limit of {} texels in '{}'", spell_size(shape), limit,
                       format->name));
  }
  bytes = texels * format->bytes();
}

TextureShape TextureLayout::shape_of(uint32_t level) const {
  const auto [width, height, depth] = descriptor.extents(level, shape.depth != 1);
  return {shape.format, width, height, depth / shape.layers, shape.layers};
}

std::string describe(const Binding& binding) {
  return fmt::format("binding '{}' ({}:{})", binding.name, binding.group, binding.binding);
}

void check_format(const Binding& binding, const TextureType& type, const TexelFormat& format) {
  const auto refuse_for = [&](std::string_view need) {
    refuse(fmt::format("{} cannot have the format '{}': {} needs {}", describe(binding), format.name,
                       binding.type->name, need));
  };
  if (type.requires_format && format.name != type.format) refuse_for(fmt::format("'{}'", type.format));
  if (format.scalar() != type.scalar) {
    refuse_for(type.scalar == Scalar::F32   ? "a float, unorm or snorm format"
               : type.scalar == Scalar::I32 ? "a sint format"
                                            : "a uint format");
  }
  if (type.is_depth && format.channels() != 1) refuse_for("a format with one channel");
  if (binding.writable && format.encoding == TexelFormat::Encoding::SharedExponent)
    refuse_for("a format that can be written");
}

void check_shape(const Binding& binding, const TextureType& type, const TextureShape& shape) {
  const std::string_view need =
      unmet_need(type.dimension, shape.width, shape.height, shape.depth, shape.layers);
  if (!need.empty()) {
    refuse(fmt::format("{} is given a texture of {}, but {} needs {}", describe(binding), spell_size(shape),
                       binding.type->name, need));
  }
  if (shape.levels != 1 &&
      (binding.writable || type.requires_format || type.dimension == Dimension::Buffer)) {
    refuse(fmt::format("{} is given {} levels, but {} takes one", describe(binding), shape.levels,
                       binding.type->name));
  }
}

void check_sampler(const Binding& binding, const Sampler& sampler) {
  if (sampler.compare.has_value() != binding.is_comparison) {
    refuse(fmt::format("{} is a {}, so its sampler {} have 'compare'", describe(binding), binding.type->name,
                       binding.is_comparison ? "must" : "cannot"));
  }
}

}  // namespace lanework::runtime
