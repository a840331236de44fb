#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/limits.h"

namespace lanework::ir {

/// What a kernel reads to find a texel. The texture's buffer starts with the first level.
struct TextureDescriptor {
  uint32_t width = 1;
  uint32_t height = 1;
  uint32_t depth = 1;  ///< The slices of a 3D texture, or else the layers, each face of a cube counted.
  uint32_t levels = 1;
  std::array<uint32_t, limits::kTextureLevels> offsets{};  ///< Of each level, in texels.

  /// The width, height and depth of a level.
  std::array<uint32_t, 3> extents(uint32_t level, bool is_3d) const {
    return {std::max(width >> level, 1U), std::max(height >> level, 1U),
            is_3d ? std::max(depth >> level, 1U) : depth};
  }

  /// Places the levels one after another. Returns the number of texels, or some number over limits::kTexels.
  uint64_t pack_levels(bool is_3d) {
    uint64_t texels = 0;
    for (uint32_t level = 0; level < levels; ++level) {
      offsets[level] = static_cast<uint32_t>(texels);
      const auto [x, y, z] = extents(level, is_3d);
      texels += std::min(uint64_t{x} * y, limits::kTexels + 1) * z;
    }
    return texels;
  }
};

}  // namespace lanework::ir
