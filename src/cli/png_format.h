// The PNG format, through libpng. Samples are taken as they are, with no gamma or colour profile.
#pragma once

#include <cstdint>
#include <istream>

#include "base/file.h"
#include "lanework/lanework.h"

namespace lanework::cli::png {

/// Rows of pixels with no gaps, in little-endian order.
struct Picture {
  Buffer samples;
  uint32_t width = 0;
  uint32_t height = 0;
  uint32_t channels = 4;  ///< 1 for grey, 3 for RGB, or 4 for RGBA.
  uint32_t bits = 8;      ///< 8 or 16.
};

/// Gives RGBA, whatever the file holds.
Picture read(std::istream& file, const Device& device);
void write(const Picture& picture, AtomicFile& file);

}  // namespace lanework::cli::png
