#include "front/wgsl/textures.h"

#include <algorithm>

#include "base/fault.h"
#include "ir/textures.h"

namespace lanework::wgsl {
namespace {

using enum Texture::Family;
using enum ir::Dimension;
using enum TextureForm::Needs;

constexpr std::string_view kPrefix = "texture_";

constexpr Texture kKinds[] = {
    {Sampled, D1},        {Sampled, D2},       {Sampled, D2Array}, {Sampled, D3},    {Sampled, Cube},
    {Sampled, CubeArray}, {Sampled, D2, true}, {Depth, D2},        {Depth, D2Array}, {Depth, Cube},
    {Depth, CubeArray},   {Depth, D2, true},   {Storage, D1},      {Storage, D2},    {Storage, D2Array},
    {Storage, D3},        {External},
};

constexpr std::string_view kColor = "1d 2d 2d_array 3d cube cube_array";
constexpr std::string_view kColorBeyond1d = "2d 2d_array 3d cube cube_array";
constexpr std::string_view kDepth = "depth_2d depth_2d_array depth_cube depth_cube_array";
constexpr std::string_view kMultisampled = "multisampled_2d depth_multisampled_2d";
constexpr std::string_view kStorage = "storage_1d storage_2d storage_2d_array storage_3d";

constexpr TextureForm kForms[] = {
    {"textureDimensions", kColor, "texture", "size"},
    {"textureDimensions", kColor, "texture int", "size"},
    {"textureDimensions", kDepth, "texture", "size"},
    {"textureDimensions", kDepth, "texture int", "size"},
    {"textureDimensions", kMultisampled, "texture", "size"},
    {"textureDimensions", kStorage, "texture", "size"},
    {"textureDimensions", "external", "texture", "size"},
    {"textureGather", "2d 2d_array cube cube_array", "component texture sampler coords layer offset",
     "texel"},
    {"textureGather", kDepth, "texture sampler coords layer offset", "texel"},
    {"textureGatherCompare", kDepth, "texture sampler_comparison coords layer f32 offset", "texel"},
    {"textureLoad", "1d 2d 2d_array 3d depth_2d depth_2d_array", "texture address layer int", "sample"},
    {"textureLoad", kMultisampled, "texture address int", "sample"},
    {"textureLoad", kStorage, "texture address layer", "texel", kReadable},
    {"textureLoad", "external", "texture address", "texel"},
    {"textureNumLayers", "2d_array cube_array depth_2d_array depth_cube_array storage_2d_array", "texture",
     "u32"},
    {"textureNumLevels", kColor, "texture", "u32"},
    {"textureNumLevels", kDepth, "texture", "u32"},
    {"textureNumSamples", kMultisampled, "texture", "u32"},
    {"textureSample", kColor, "texture sampler coords layer offset", "sample", kFloats},
    {"textureSample", kDepth, "texture sampler coords layer offset", "sample"},
    {"textureSampleBaseClampToEdge", "2d external", "texture sampler coords", "sample", kFloats},
    {"textureSampleBias", kColorBeyond1d, "texture sampler coords layer f32 offset", "sample", kFloats},
    {"textureSampleCompare", kDepth, "texture sampler_comparison coords layer f32 offset", "sample"},
    {"textureSampleCompareLevel", kDepth, "texture sampler_comparison coords layer f32 offset", "sample"},
    {"textureSampleGrad", kColorBeyond1d, "texture sampler coords layer coords coords offset", "sample",
     kFloats},
    {"textureSampleLevel", kColor, "texture sampler coords layer f32 offset", "sample", kFloats},
    {"textureSampleLevel", kDepth, "texture sampler coords layer int offset", "sample"},
    {"textureStore", kStorage, "texture address layer texel", "", kWritable},
};

/// Clamps coordinates to the centres of the outermost texels.
ir::Value* clamp_to_edge(const ir::TextureCall& call, ir::Builder& builder) {
  using ir::Op;
  const ir::Type* pair = call.coordinates->type;
  const auto both = [&](double number) {
    return builder.splat(pair, builder.module().constant(Scalar::F32, bits_of(Scalar::F32, number)));
  };
  ir::Value* size =
      ir::TextureCall{.op = Op::TextureDimensions, .texture = call.texture, .level = builder.u32(0)}.emit(
          builder, with_scalar(pair, Scalar::U32));
  ir::Value* margin = builder.binary(Op::Div, both(0.5), builder.emit(Op::Convert, pair, {size}));
  return builder.emit(Op::Clamp, pair, {call.coordinates, margin, builder.binary(Op::Sub, both(1), margin)});
}

}  // namespace

bool TextureForm::takes(const Texture& texture) const {
  if (std::ranges::count(split(textures), texture.keyword().substr(kPrefix.size())) == 0) return false;
  switch (needs) {
    case kFloats: return texture.scalar == Scalar::F32;
    case kReadable: return texture.access != ir::AccessMode::Write;
    case kWritable: return texture.access != ir::AccessMode::Read;
    default: return true;
  }
}

std::span<const Texture> texture_kinds() { return kKinds; }
std::span<const TextureForm> texture_forms() { return kForms; }

std::vector<std::string_view> storage_formats() {
  using Encoding = TexelFormat::Encoding;
  Names names;
  for (const TexelFormat& format : texel_formats()) {
    const bool is_colour = format.name.starts_with('r') || format.is_bgra();
    const bool is_stored = format.encoding != Encoding::Srgb && format.encoding != Encoding::SharedExponent;
    if (is_colour && is_stored && format.alignment() == format.bytes()) names.push_back(format.name);
  }
  return names;
}

ir::Value* emit_texture_function(std::string_view function, ir::Values arguments, const ir::Type* result,
                                 ir::Builder& builder) {
  using ir::Op;
  const bool clamps = function == "textureSampleBaseClampToEdge";
  const Op op =
      clamps ? Op::TextureSampleLevel : std::ranges::find(ir::all_ops(), function, &ir::OpInfo::spelling)->op;
  auto next = arguments.begin();
  const auto take = [&](bool is_there = true) {
    return is_there && next != arguments.end() ? *next++ : nullptr;
  };
  ir::TextureCall call{.op = op, .channel = take(arguments[0]->type->is_scalar())};
  call.texture = take();
  call.sampler = take(op >= Op::TextureSampleLevel);
  call.coordinates = take(op >= Op::TextureLoad);
  call.layer = take(call.coordinates && call.type().is_arrayed());
  call.texel = take(op == Op::TextureStore);
  call.reference = take(op == Op::TextureSampleCompare || op == Op::TextureGatherCompare);
  call.level = take(op <= Op::TextureSampleLevel);
  call.ddx = take(op == Op::TextureSampleGrad);
  call.ddy = take(op == Op::TextureSampleGrad);
  call.offset = take();
  if (!call.level) call.level = builder.zero(ir::scalar_type(call.sampler ? Scalar::F32 : Scalar::U32));
  if (!call.channel) call.channel = builder.u32(0);
  if (clamps) call.coordinates = clamp_to_edge(call, builder);
  return call.emit(builder, result);
}

}  // namespace lanework::wgsl
