// What the arguments of a dispatch must satisfy. Ahead-of-time objects hold this code too.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>

#include "base/limits.h"
#include "base/tail.h"
#include "lanework/reflection.h"

namespace lanework::runtime {

/// Backends number the workgroups of a dispatch in 64 bits.
inline bool has_too_many_workgroups(uint32_t x, uint32_t y, uint32_t z) {
  return z != 0 && uint64_t{x} * y > (uint64_t{1} << 62) / z;
}

/// Where the caller's own memory may end, for it to hold whole elements of a run-time sized array.
struct Elements {
  uint64_t first_end = 0;
  uint64_t offset = 0;
  uint64_t stride = 1;

  static Elements of(const Type& type) {
    const std::optional<Tail> tail = tail_of(type);
    if (!tail) return {};
    return {type.size, tail->offset, type.is_untyped ? std::min(type.align, 4U) : tail->array->stride};
  }

  /// The bytes that the last element lacks.
  uint64_t missing_from(uint64_t size) const {
    const uint64_t rest = size == first_end ? 0 : (size - offset) % stride;
    return rest == 0 ? 0 : stride - rest;
  }
};

/// The most levels that a texture of these extents can have.
inline uint32_t most_levels(uint32_t width, uint32_t height, uint32_t depth) {
  return std::min<uint32_t>(std::bit_width(std::max({width, height, depth})), limits::kTextureLevels);
}

inline uint64_t most_texels(uint32_t texel_bytes) {
  return std::min(limits::kTexels, limits::kBindingBytes / texel_bytes);
}

/// What a dimension asks of extents that lack it; otherwise empty.
inline std::string_view unmet_need(TextureType::Dimension dimension, uint32_t width, uint32_t height,
                                   uint32_t depth, uint32_t layers) {
  using Dimension = TextureType::Dimension;
  const bool is_flat = depth == 1;
  const bool is_single = layers == 1;
  const bool is_row = is_flat && height == 1;
  const bool is_cube = is_flat && width == height && layers % 6 == 0;
  switch (dimension) {
    case Dimension::Buffer:
    case Dimension::D1: return is_row && is_single ? "" : "one row";
    case Dimension::D1Array: return is_row ? "" : "layers of one row";
    case Dimension::D2: return is_flat && is_single ? "" : "one 2D image";
    case Dimension::D2Array: return is_flat ? "" : "layers, and no depth";
    case Dimension::D3: return is_single ? "" : "a depth, and no layers";
    case Dimension::Cube: return is_cube && layers == 6 ? "" : "6 square layers";
    case Dimension::CubeArray: return is_cube ? "" : "a multiple of 6 square layers";
  }
  return "";
}

}  // namespace lanework::runtime
