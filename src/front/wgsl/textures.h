// Textures and samplers. No kernel can use them, but they are type-checked because real files mix compute and
// render stages.
#pragma once

#include <span>
#include <string_view>

#include "ir/type.h"

namespace lanework::wgsl {

/// A texture type without its template arguments.
struct TextureKind {
  enum class Family : uint8_t { Sampled, Depth, Storage, External };

  std::string_view name;
  Family family = Family::Sampled;
  uint32_t dimensions = 2;  ///< The number of coordinates, so 3 for a cube.

  bool is_cube() const { return name.find("cube") != std::string_view::npos; }
  bool is_arrayed() const { return name.ends_with("array"); }
};

struct Texture {
  const TextureKind* kind = nullptr;
  Scalar texel = Scalar::F32;
  ir::AccessMode access = ir::AccessMode::Read;
};

/// One form of a texture function. Its parameters are a list of these words:
///   texture  sampler  sampler_comparison  f32  int (i32 or u32)  component (a constant from 0 to 3)
///   coords (floats)  address (integers)  texel (a vec4 of the texture's scalar)
///   layer (only if the texture is arrayed)  offset (optional and constant; neither for 1d nor for a cube)
/// Its result is one of: size, u32, texel, sample (f32 of a depth texture, else texel), or nothing.
struct TextureForm {
  enum Needs : uint8_t { kAnything, kFloats, kReadable, kWritable };

  std::string_view function;
  std::string_view textures;  ///< The texture kinds that it accepts, without the `texture_` prefix.
  std::string_view parameters;
  std::string_view result;
  Needs needs = kAnything;

  bool takes(const Texture& texture) const;
};

std::span<const TextureKind> texture_kinds();
std::span<const TextureForm> texture_forms();
std::span<const std::string_view> texel_formats();
Scalar scalar_of_format(std::string_view format);

}  // namespace lanework::wgsl
