#include "cli/texel_array.h"

#include <array>
#include <ranges>

#include "cli/buffer_stream.h"
#include "cli/report.h"
#include "host/texture_array.h"

namespace lanework::cli {

Type texel_array_type(const TextureShape& shape, TextureType::Dimension dimension, size_t axes) {
  const Scalar scalar = host::stored_scalar(texel_format(shape.format));
  Type type{.name = shape.format, .scalar = scalar, .size = size_of(scalar)};
  host::ArrayType array = host::array_type_of(shape, dimension);
  array.shape.resize(std::min(axes, array.shape.size()));
  for (const uint64_t count : std::views::reverse(array.shape)) {
    type.element = std::make_shared<Type>(type);
    type.kind = Type::Kind::Array;
    type.count = static_cast<uint32_t>(count);
    type.stride = std::exchange(type.size, type.size * count);
  }
  return type;
}

Texture join_levels(std::span<const Texture> levels, const Device& device) {
  std::vector<TextureShape> shapes;
  for (const Texture& level : levels) shapes.push_back(level.shape());
  const Texture whole(device, host::join_levels(shapes));
  for (uint64_t offset = 0; const Texture& level : levels) {
    BufferReader(level).get_all(level.size(), [&](std::span<const std::byte> piece) {
      whole.write(std::exchange(offset, offset + piece.size()), piece);
    });
  }
  return whole;
}

TextureShape row_of(uint64_t size, const std::string& format) {
  const uint32_t bytes = texel_format(format).bytes();
  if (size % bytes != 0) refuse("it has {} bytes, but a texel of '{}' takes {}", size, format, bytes);
  return host::texture_shape_of(std::array{size / bytes}, TextureType::Dimension::D1, format);
}

}  // namespace lanework::cli
