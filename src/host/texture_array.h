// One level of a texture as an array in C order, with the axes [layers or depth,] [height,] width, channels.
// A cube's faces are layers. A packed format has one channel, of uint32.
#pragma once

#include <span>
#include <string_view>

#include "base/texel_format.h"
#include "host/dtype.h"
#include "lanework/reflection.h"

namespace lanework::host {

/// Such as "2d-array".
std::string_view name_of_dimension(TextureType::Dimension dimension);

/// The number of an array's axes before that of the channels.
uint32_t axes_of(TextureType::Dimension dimension);

/// What an array holds for each channel.
Scalar stored_scalar(const TexelFormat& format);

/// Describes the first level.
ArrayType array_type_of(const TextureShape& shape, TextureType::Dimension dimension);

/// Returns the shape whose array has these axes before that of the channels.
TextureShape texture_shape_of(std::span<const uint64_t> extents, TextureType::Dimension dimension,
                              std::string_view format);

/// Returns the shape of an array's texture. The axis of the channels may be left out if there is one. If
/// `format` is empty, it follows from the binding and the array. Throws if the array does not fit.
TextureShape texture_shape_of(const ArrayType& array, const Binding& binding, std::string_view format);

/// Returns the shape of the texture that has these levels. Throws unless each is half of the one before.
TextureShape join_levels(std::span<const TextureShape> levels);

/// Such as "640x480", with the depth or the layers as a third number.
std::string spell_extents(const TextureShape& shape);

}  // namespace lanework::host
