// Plain data that describes textures and samplers. docs/textures.md has the formats and the rules of
// sampling.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "lanework/scalar_type.h"

namespace lanework {

/// How a texture lies in memory: level after level, and in each the layers or slices, their rows and the
/// texels, with no gaps.
struct TextureShape {
  std::string format;  ///< As WebGPU names it, such as "rgba8unorm".
  uint32_t width = 1;
  uint32_t height = 1;
  uint32_t depth = 1;   ///< Of a 3D texture.
  uint32_t layers = 1;  ///< Of an array. A cube takes six: +x, -x, +y, -y, +z and -z.
  uint32_t levels = 1;  ///< Each has half the width, height and depth of the one before, rounded down.

  bool operator==(const TextureShape&) const = default;
};

/// What a binding asks of its texture.
struct TextureType {
  /// `Buffer` is for HLSL's `Buffer<T>`, which also takes a plain buffer of T.
  enum class Dimension : uint8_t { D1, D1Array, D2, D2Array, D3, Cube, CubeArray, Buffer };

  Dimension dimension = Dimension::D2;
  ScalarType scalar = ScalarType::F32;  ///< What a texel's channels are read as: F32, I32 or U32.
  bool is_depth = false;
  std::string format;            ///< The one that its type suggests.
  bool requires_format = false;  ///< Whether it takes no other.
};

struct Sampler {
  enum class Filter : uint8_t { Nearest, Linear };
  enum class AddressMode : uint8_t { ClampToEdge, Repeat, MirrorRepeat, ClampToBorder, MirrorOnce };
  enum class Compare : uint8_t { Never, Less, Equal, LessEqual, Greater, NotEqual, GreaterEqual, Always };
  /// How a linear filter combines the texels that have a weight.
  enum class Reduction : uint8_t { Average, Minimum, Maximum };

  Filter mag_filter = Filter::Nearest;
  Filter min_filter = Filter::Nearest;
  Filter mipmap_filter = Filter::Nearest;
  std::array<AddressMode, 3> address_modes{};
  float lod_min_clamp = 0;
  float lod_max_clamp = 32;
  std::optional<Compare> compare;  ///< Set exactly for a comparison sampler.
  std::array<float, 4> border_color{};
  Reduction reduction = Reduction::Average;

  auto operator<=>(const Sampler&) const = default;
};

}  // namespace lanework
