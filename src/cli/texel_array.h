// A texture's level as a buffer of nested arrays, so that it is filled, printed and saved as buffers are.
#pragma once

#include <span>

#include "lanework/lanework.h"

namespace lanework::cli {

/// The arrays are those of host/texture_array.h. The type's name is the format's. `axes` can leave out
/// that of a single channel.
Type texel_array_type(const TextureShape& shape, TextureType::Dimension dimension, size_t axes = SIZE_MAX);

/// Returns a texture with a copy of these levels.
Texture join_levels(std::span<const Texture> levels, const Device& device);

/// Returns the shape of a texture of one row that has `size` bytes.
TextureShape row_of(uint64_t size, const std::string& format);

}  // namespace lanework::cli
