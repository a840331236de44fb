// WGSL's texture types and functions. Those of the render stages are checked too, since real files mix
// stages.
#pragma once

#include <span>
#include <string_view>

#include "ir/builder.h"

namespace lanework::wgsl {

using ir::Texture;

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

/// The texture types, without their template arguments.
std::span<const Texture> texture_kinds();
std::span<const TextureForm> texture_forms();
/// The formats that a storage texture may name.
std::vector<std::string_view> storage_formats();

/// Emits a call of a texture function that a compute stage may use. Textures and samplers are pointers.
ir::Value* emit_texture_function(std::string_view function, ir::Values arguments, const ir::Type* result,
                                 ir::Builder& builder);

}  // namespace lanework::wgsl
