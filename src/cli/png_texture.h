// Conversion between PNG files and textures of one level. A kernel on `device` changes the format.
#pragma once

#include <istream>
#include <string_view>

#include "base/file.h"
#include "lanework/lanework.h"

namespace lanework::cli {

/// If `format` is empty, the texture holds the samples as they are, as far as the type allows.
Texture load_png(std::istream& file, const TextureType& type, std::string_view format, const Device& device);

/// Throws if a PNG cannot hold such a texture.
void check_fits_png(const TextureShape& shape);
void save_png(const Texture& texture, const Device& device, AtomicFile& file);

}  // namespace lanework::cli
