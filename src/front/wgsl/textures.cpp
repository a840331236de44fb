#include "front/wgsl/textures.h"

#include <algorithm>

#include "base/fault.h"

namespace lanework::wgsl {
namespace {

using enum TextureKind::Family;
using enum TextureForm::Needs;

constexpr std::string_view kPrefix = "texture_";

constexpr TextureKind kKinds[] = {
    {"texture_1d", Sampled, 1},
    {"texture_2d", Sampled},
    {"texture_2d_array", Sampled},
    {"texture_3d", Sampled, 3},
    {"texture_cube", Sampled, 3},
    {"texture_cube_array", Sampled, 3},
    {"texture_multisampled_2d", Sampled},
    {"texture_depth_2d", Depth},
    {"texture_depth_2d_array", Depth},
    {"texture_depth_cube", Depth, 3},
    {"texture_depth_cube_array", Depth, 3},
    {"texture_depth_multisampled_2d", Depth},
    {"texture_storage_1d", Storage, 1},
    {"texture_storage_2d", Storage},
    {"texture_storage_2d_array", Storage},
    {"texture_storage_3d", Storage, 3},
    {"texture_external", External},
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

constexpr std::string_view kFormats[] = {
    "r8unorm",    "r8snorm",     "r8uint",       "r8sint",      "rg8unorm",      "rg8snorm",   "rg8uint",
    "rg8sint",    "rgba8unorm",  "rgba8snorm",   "rgba8uint",   "rgba8sint",     "bgra8unorm", "r16unorm",
    "r16snorm",   "r16uint",     "r16sint",      "r16float",    "rg16unorm",     "rg16snorm",  "rg16uint",
    "rg16sint",   "rg16float",   "rgba16unorm",  "rgba16snorm", "rgba16uint",    "rgba16sint", "rgba16float",
    "r32uint",    "r32sint",     "r32float",     "rg32uint",    "rg32sint",      "rg32float",  "rgba32uint",
    "rgba32sint", "rgba32float", "rgb10a2unorm", "rgb10a2uint", "rg11b10ufloat",
};

}  // namespace

bool TextureForm::takes(const Texture& texture) const {
  if (std::ranges::count(split(textures), texture.kind->name.substr(kPrefix.size())) == 0) return false;
  switch (needs) {
    case kFloats: return texture.texel == Scalar::F32;
    case kReadable: return texture.access != ir::AccessMode::Write;
    case kWritable: return texture.access != ir::AccessMode::Read;
    default: return true;
  }
}

std::span<const TextureKind> texture_kinds() { return kKinds; }
std::span<const TextureForm> texture_forms() { return kForms; }
std::span<const std::string_view> texel_formats() { return kFormats; }

Scalar scalar_of_format(std::string_view format) {
  if (format.ends_with("uint")) return Scalar::U32;
  return format.ends_with("sint") ? Scalar::I32 : Scalar::F32;
}

}  // namespace lanework::wgsl
