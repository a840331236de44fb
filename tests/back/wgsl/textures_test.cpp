// Both exports keep textures as textures. The external judges compile them, and lanework runs them again.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "support/export.h"

namespace lanework::test {
namespace {

constexpr std::string_view kWgsl = R"(
  @group(0) @binding(0) var flat: texture_2d<f32>;
  @group(0) @binding(1) var layers: texture_2d_array<f32>;
  @group(0) @binding(2) var volume: texture_3d<f32>;
  @group(0) @binding(3) var cubes: texture_cube_array<f32>;
  @group(0) @binding(4) var depth: texture_depth_2d;
  @group(0) @binding(5) var counts: texture_2d<u32>;
  @group(0) @binding(6) var s: sampler;
  @group(0) @binding(7) var c: sampler_comparison;
  @group(0) @binding(8) var result: texture_storage_2d<rgba32float, write>;
  fn blend(t: texture_2d<f32>, with_: sampler, at: vec2f) -> vec4f {{ return textureSampleLevel(t, with_, at, 0.3); }}
  @compute @workgroup_size(8) fn main(@builtin(local_invocation_index) lane: u32) {{
    let uv = vec2(f32(lane) / 5 - 0.2, 0.4);
    textureStore(result, vec2(lane + 1, 0), vec4f({}));
  }})";

constexpr std::string_view kHlsl = R"(
  Texture2D<float3> flat; Texture2DArray layers; Texture3D<float> volume; TextureCubeArray<float2> cubes;
  Texture2D<float> depth; Texture2D<uint> counts; SamplerState s; SamplerComparisonState c;
  RWTexture2D<float4> result;
  [numthreads(8, 1, 1)] void main(uint lane : SV_GroupIndex) {{
    float2 uv = float2(lane / 5.0 - 0.2, 0.4);
    result[uint2(lane + 1, 0)] = {};
  }})";

Bytes result_of(const Module& module) {
  const Device device("interp");
  std::mt19937 random(1);
  const auto filled = [&](const TextureShape& shape) {
    const Texture texture(device, shape);
    Bytes bytes(texture.size());
    std::ranges::generate(bytes, [&] { return static_cast<std::byte>(random()); });
    texture.write(0, bytes);
    return texture;
  };
  const Sampler linear{Sampler::Filter::Linear, Sampler::Filter::Linear, Sampler::Filter::Linear};
  Sampler less = linear;
  less.compare = Sampler::Compare::Less;
  const Texture result(device, {"rgba32float", 8, 1});
  std::vector<Argument> arguments{{"flat", filled({"rgba8unorm", 4, 4, 1, 1, 3})},
                                  {"layers", filled({"rgba8unorm", 3, 2, 1, 3})},
                                  {"volume", filled({"r8unorm", 2, 3, 4})},
                                  {"cubes", filled({"rg8unorm", 2, 2, 1, 12})},
                                  {"depth", filled({"depth16unorm", 4, 3})},
                                  {"counts", filled({"r8uint", 5, 2})},
                                  {"s", linear},
                                  {"c", less},
                                  {"result", result}};
  std::erase_if(arguments, [&](const Argument& argument) {
    return std::ranges::none_of(module.entry_points()[0].bindings,
                                [&](uint32_t i) { return argument.target.matches(module.bindings()[i]); });
  });
  Kernel(device, module).dispatch({}, arguments);
  return result.to_vector<std::byte>();
}

void expect_exported(const Module& module) {
  const Bytes expected = result_of(module);
  EXPECT_NE(expected, Bytes(expected.size()));
  for (const std::string& judge : present_judges()) {
    const std::string text = module.emit(format_for(judge));
    EXPECT_NE(text.find(format_for(judge) == Format::Wgsl ? "texture_storage_2d<" : "RWTexture2D<"),
              std::string::npos);
    EXPECT_EQ(refusal_of_export(judge, module), "") << judge << " on\n" << text;
    if (!reads_back(judge)) continue;
    EXPECT_EQ(values_of<float>(result_of(exported(format_for(judge), module))), values_of<float>(expected))
        << text;
  }
}

TEST(ExportOfTextures, FromWgsl) {
  for (const std::string_view value : {
           "blend(flat, s, uv) + textureLoad(flat, vec2(lane, 1), lane / 4)",
           "textureSampleGrad(layers, s, uv, lane, uv.yx, uv / 4, vec2(1, -1))",
           "textureSampleLevel(volume, s, uv.xyx, 0) + textureLoad(layers, vec2(1, 1), i32(lane) - 1, 0)",
           "textureSampleLevel(cubes, s, vec3(uv, -0.5), lane, 0) + textureGather(1, cubes, s, uv.xyx, 1)",
           "textureGatherCompare(depth, c, uv, 0.5) + textureSampleCompareLevel(depth, c, uv, 0.5)",
           "textureGather(depth, s, uv, vec2(1, 0)) + textureLoad(depth, vec2(lane, 0), 0)",
           "textureLoad(counts, vec2(lane, 1), 0) + textureGather(0, counts, s, uv)",
           "vec4(textureDimensions(flat, lane % 3), textureNumLevels(flat), textureNumLayers(cubes))",
           "textureSampleBaseClampToEdge(flat, s, uv)",
       }) {
    SCOPED_TRACE(value);
    expect_exported(Module::from_wgsl(fmt::format(kWgsl, value)));
  }
}

TEST(ExportOfTextures, FromHlsl) {
  for (const std::string_view value : {
           "flat.SampleLevel(s, uv, 1.5, int2(1, 0)).xyzx + flat.Load(int3(lane, 1, lane / 4), int2(-1, "
           "0)).z",
           "layers.SampleGrad(s, float3(uv, lane / 3.0), uv.yx, uv / 4) + layers[uint3(1, 1, lane)]",
           "volume.SampleLevel(s, uv.xyx, 0) + cubes.GatherGreen(s, float4(uv, -0.5, lane))",
           "depth.SampleCmpLevelZero(c, uv, 0.5) + depth.GatherCmp(c, uv, 0.5) + depth[uint2(lane, 0)]",
           "counts[uint2(lane, 1)] + counts.Gather(s, uv)",
           "0; uint w, h, n; flat.GetDimensions(lane % 3, w, h, n); result[uint2(lane + 1, 0)] = float4(w, "
           "h, n, 1)",
       }) {
    SCOPED_TRACE(value);
    expect_exported(Module::from_hlsl(fmt::format(kHlsl, value)));
  }
}

}  // namespace
}  // namespace lanework::test
