#include <gtest/gtest.h>

#include "support/export.h"

namespace lanework::test {
namespace {

std::string export_of(const std::string& source) {
  return "\n" + Module::from_wgsl(source).emit(Format::Hlsl);
}

void expect_parts(const std::string& source, std::initializer_list<const char*> parts) {
  const std::string text = export_of(source);
  for (const char* part : parts)
    EXPECT_NE(text.find(part), std::string::npos) << part << " is not in" << text;
  for (const std::string& judge : present_judges())
    EXPECT_EQ(refusal_of_export(judge, Module::from_wgsl(source)), "") << judge;
}

TEST(ReadableHlsl, IsAsAPersonMightWriteIt) {
  EXPECT_EQ(export_of(R"(
    struct Params { scale: f32, tint: vec2f }
    @group(0) @binding(0) var<uniform> params: Params;
    @group(1) @binding(2) var<storage, read_write> y: array<vec2f>;
    var<workgroup> tile: array<array<f32, 8>, 4>;
    fn shade(color: ptr<function, vec2f>, by: f32) { *color *= by; }
    @compute @workgroup_size(8, 2) fn main(@builtin(local_invocation_id) id: vec3u) {
      var color = params.tint;
      for (var row = 0; row < 4; row++) {
        if row == 2 { continue; }
        shade(&color, tile[row][id.x] + params.scale * f32(row * 2 + 1));
      }
      y[id.x] += color;
    })"),
            R"(
// dxc -T cs_6_2 -HV 2021 -E main

cbuffer params : register(b0, space0) { uint4 params_rows[1]; };
RWByteAddressBuffer y : register(u2, space1);
groupshared float tile[4][8];

uint y_bytes() {
  uint size;
  y.GetDimensions(size);
  return size;
}

float2 load_params_tint() {
  return asfloat(params_rows[0].zw);
}

float load_params_scale() {
  return asfloat(params_rows[0].x);
}

float2 load_y(uint i) {
  return i < y_bytes() / 8u ? y.Load<float2>(i * 8u) : (float2)0;
}

void store_y(uint i, float2 value) {
  if (i < y_bytes() / 8u) {
    y.Store<float2>(i * 8u, value);
  }
}

void shade(inout float2 color, float by) {
  color *= by;
}

void zero_groupshared(uint local_invocation_index) {
  for (uint i = local_invocation_index; i < 32u; i += 16u) {
    tile[i / 8u][i % 8u] = 0.0f;
  }
  GroupMemoryBarrierWithGroupSync();
}

[numthreads(8, 2, 1)]
void main(uint3 id : SV_GroupThreadID, uint local_invocation_index : SV_GroupIndex) {
  zero_groupshared(local_invocation_index);
  float2 color = load_params_tint();
  for (int row = 0; row < 4; row++) {
    if (row == 2) {
      continue;
    }
    shade(color, tile[row][id.x] + load_params_scale() * float(row * 2 + 1));
  }
  store_y(id.x, load_y(id.x) + color);
}
)");
}

TEST(ReadableHlsl, RenamesWhatHlslHasAUseFor) {
  expect_parts(R"(
    struct Inner { matrix: u32, exp: u32 }
    struct Outer { Inner: Inner, other: Inner }
    @group(0) @binding(0) var<storage, read_write> out: Outer;
    fn lerp(float3: u32, größe: u32) -> u32 { return float3 + größe; }
    @compute @workgroup_size(1) fn cbuffer() {
      let in = out;
      out.other.exp = lerp(in.Inner.matrix, in.other.exp);
    })",
               {"-E cbuffer_1\n", "  uint matrix_1;\n  uint exp;\n", "  Inner Inner_1;\n  Inner other;\n",
                "RWByteAddressBuffer out_1 :", "uint lerp_1(uint float3_1, uint gr_e) {",
                "lerp_1(in_1.Inner_1.matrix_1, in_1.other.exp)"});
}

TEST(ReadableHlsl, GuardsOnlyWhatMayGoWrong) {
  expect_parts(R"(
    @group(0) @binding(0) var<storage, read_write> data: array<i32, 4>;
    @compute @workgroup_size(1) fn main() {
      let n = data[0];
      var sums: array<i32, 4>;
      for (var i = 0; i < n; i++) { sums[i] = n / 3 + i % 3; }
      for (var down = 3; down > n; down--) { sums[down & 3] = (n >> u32(down)) / n; }
      data[1] = sums[n] * n + 1;
    })",
               {"for (int i = 0; i < n; i++) {", "= n / 3 + i % 3;", "for (int down = 3; down > n; down--) {",
                "sums[down & 3] = div_int(n >> (uint(down) & 31u), n);",
                "int(uint(uint(n) < 4u ? sums[n] : 0) * uint(n) + 1u)"});
}

TEST(ReadableHlsl, ReplacesOverridesAndAddsABufferForTheNumberOfWorkgroups) {
  expect_parts(R"(
    override width = 4u;
    @group(2) @binding(7) var<storage, read_write> total: u32;
    @compute @workgroup_size(width) fn main(@builtin(num_workgroups) count: vec3u) { total = count.x * width; })",
               {"[numthreads(4, 1, 1)]", "cbuffer num_workgroups : register(b0, space3) {",
                "store_total(count.x * 4u);"});
  EXPECT_EQ(export_of("@compute @workgroup_size(1) fn main(@builtin(num_workgroups) unused: vec3u) {}")
                .find("cbuffer"),
            std::string::npos);
}

}  // namespace
}  // namespace lanework::test
