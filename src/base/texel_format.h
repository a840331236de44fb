// The formats of texels, in one table.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/scalar.h"

namespace lanework {

struct TexelFormat {
  enum class Encoding : uint8_t {
    Unorm,
    Snorm,
    Uint,
    Sint,
    Float,
    Srgb,            ///< Its alpha is Unorm.
    Ufloat,          ///< Five bits of exponent, and no sign.
    SharedExponent,  ///< Three mantissas, and then five bits of exponent. It cannot be written.
  };

  std::string_view name;
  Encoding encoding = Encoding::Unorm;
  std::array<uint8_t, 4> bits{};  ///< Of each channel that it has, from the lowest bit up.

  uint32_t channels() const { return bits[1] == 0 ? 1 : bits[2] == 0 ? 2 : bits[3] == 0 ? 3 : 4; }
  uint32_t bytes() const { return (bits[0] + bits[1] + bits[2] + bits[3] + 7) / 8; }
  /// The alignment of a texel on a GPU. The host needs at most 4.
  uint32_t alignment() const { return channels() == 3 && !is_packed() ? bits[0] / 8 : bytes(); }
  /// Whether its channels are not whole bytes.
  bool is_packed() const { return bits[0] % 8 != 0; }
  bool is_bgra() const { return name.starts_with("bgra"); }
  bool is_depth() const { return name.starts_with("depth"); }
  /// What a shader reads its channels as.
  Scalar scalar() const {
    return encoding == Encoding::Uint ? Scalar::U32 : encoding == Encoding::Sint ? Scalar::I32 : Scalar::F32;
  }
};

/// WebGPU's uncompressed formats that have one aspect, and those of three channels, which it lacks.
std::span<const TexelFormat> texel_formats();

/// Returns null if there is none.
const TexelFormat* find_texel_format(std::string_view name);
/// Finds a colour format in RGBA order whose channels are alike.
const TexelFormat* find_texel_format(TexelFormat::Encoding encoding, uint32_t bits, uint32_t channels);
/// Throws an InvalidCall error if there is none.
const TexelFormat& texel_format(std::string_view name);

/// A format's name without its "-srgb".
inline std::string_view without_srgb(std::string_view name) { return name.substr(0, name.find("-srgb")); }

/// The format that holds 32-bit scalars as they are.
const TexelFormat& plain_format(Scalar scalar, uint32_t channels);

}  // namespace lanework
