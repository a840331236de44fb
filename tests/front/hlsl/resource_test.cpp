// Textures, and resources as values. tests/python/test_sampling.py checks the arithmetic of sampling.
#include <numeric>

#include "front/hlsl/facts.h"

namespace lanework::test {
namespace {

class HlslResources : public HlslTest {
 protected:
  /// Its first float is 1, and each is one more than the last.
  static Texture counting(const TextureShape& shape) {
    const Texture texture(device(), shape);
    std::vector<float> values(texture.size() / sizeof(float));
    std::iota(values.begin(), values.end(), 1);
    texture.write(0, bytes_of(values));
    return texture;
  }
};
ON_EVERY_DEVICE(HlslResources);

const Sampler kLinear{Sampler::Filter::Linear, Sampler::Filter::Linear, Sampler::Filter::Linear};

TEST_P(HlslResources, LoadsAndSizes) {
  expect_facts("Texture2D<float> t; Texture2DArray<float2> a; Texture3D<float> v; Texture1D<float4> row;", R"(
    CHECK(t[V(uint2(1, 1))] == 6 && t.Load(V(int3(1, 0, 1))) == 10 && t.mips[V(2)][uint2(0, 0)] == 11);
    CHECK(t.Load(V(int3(1, 0, 0)), int2(2, 1)) == 8);
    CHECK(t[V(uint2(4, 0))] == 0 && t.Load(V(int3(-1, 1, 0))) == 0 && t.Load(V(int3(0, 0, 3))) == 0);
    CHECK(a[V(uint3(0, 1, 2))] == float2(11, 12) && a[V(uint3(0, 0, 3))] == 0 && v[V(uint3(1, 0, 1))] == 6);
    CHECK(row[V(1)] == float4(2, 0, 0, 1) && row[V(2)] == 0);
    uint w, h, n; float wide;
    t.GetDimensions(wide, h);
    CHECK(wide == 4 && h == 2);
    t.GetDimensions(V(1), w, h, n);
    CHECK(w == 2 && h == 1 && n == 3);
    a.GetDimensions(w, h, n);
    CHECK(w == 1 && h == 2 && n == 3);)",
               {}, 1,
               {{"t", counting({"r32float", 4, 2, 1, 1, 3})},
                {"a", counting({"rg32float", 1, 2, 1, 3})},
                {"v", counting({"r32float", 2, 2, 2})},
                {"row", counting({"r32float", 2})}});
}

TEST_P(HlslResources, Sampling) {
  Sampler less = kLinear;
  less.compare = Sampler::Compare::Less;
  expect_facts(
      "Texture2D<float> t; Texture2D<float2> two; TextureCube<float> cube;"
      "SamplerState s; SamplerComparisonState c;",
      R"(
    float2 middle = V(0.5);
    CHECK(t.SampleLevel(s, middle, 0) == 2.5 && t.SampleLevel(s, middle, V(0.5)) == 3.75);
    CHECK(t.SampleLevel(s, middle, 0, int2(1, 0)) == 3);
    CHECK(t.SampleGrad(s, middle, V(float2(1, 0)), 0) == 5);
    CHECK(t.Gather(s, middle) == float4(3, 4, 2, 1) && two.GatherGreen(s, middle) == float4(6, 8, 4, 2));
    CHECK(t.GatherRed(s, middle, int2(0, -1)) == float4(1, 2, 2, 1));
    CHECK(t.SampleCmpLevelZero(c, middle, V(3.5)) == 0.25 && t.GatherCmp(c, middle, 2.5) == float4(1, 1, 0, 0));
    CHECK(cube.SampleLevel(s, V(float3(0, -2, 0)), 0) == 14.5);)",
      {}, 1,
      {{"t", counting({"r32float", 2, 2, 1, 1, 2})},
       {"two", counting({"rg32float", 2, 2})},
       {"cube", counting({"r32float", 2, 2, 1, 6})},
       {"s", kLinear},
       {"c", less}});
}

TEST_P(HlslResources, StoresConvertAndAtomicsCount) {
  expect_facts(
      "RWTexture2D<unorm float4> t; globallycoherent RWTexture2D<uint> n; RWBuffer<float2> b; Buffer bare;",
      R"(
    uint2 own = uint2(tid, 1);
    t[own] = V(float4(-1, 2, 0.2, 0.5));
    t[own].y -= 0.6;
    t[uint2(4 + tid, 0)] = 1;
    CHECK(round(t[own] * 255) == float4(0, 102, 51, 128));
    b[tid] = V(float2(1 + 1.0 / 4096, 1e6));
    CHECK(b[tid].x == 1 && isinf(b[tid].y) && b[V(4)] == 0 && bare[V(0)] == float4(1, 2, 3, 4));
    n[own] = 0;
    AllMemoryBarrierWithGroupSync();
    uint before;
    InterlockedAdd(n[V(uint2(2, 1))], 1 << tid);
    InterlockedAdd(n[V(uint2(6, 0))], 100, before);
    AllMemoryBarrierWithGroupSync();
    CHECK(n[uint2(2, 1)] == 15 && before == 0);)",
      {{"bare", bytes_of<float>({1, 2, 3, 4})}}, 4,
      {{"t", Texture(device(), {"rgba8unorm", 4, 2})},
       {"n", Texture(device(), {"r32uint", 4, 2})},
       {"b", Texture(device(), {"rg16float", 4})}});
}

TEST_P(HlslResources, AreValues) {
  expect_facts(R"(
    ByteAddressBuffer left, right; StructuredBuffer<uint> list[3]; Texture2D<float> images[2];
    struct Pointer { ByteAddressBuffer buffer; uint offset; uint load() { return buffer.Load(offset); } };
    Pointer point(ByteAddressBuffer buffer, uint offset) { Pointer p; p.buffer = buffer; p.offset = offset; return p; }
    float corner(Texture2D<float> t) { return t[uint2(1, 1)]; })",
               R"(
    Pointer p = point(left, V(4));
    CHECK(p.load() == 2);
    if (tid == 1) p = point(right, 0);
    CHECK(p.load() == (tid == 1 ? 30 : 2));
    CHECK(list[tid][0] == (tid < 3 ? 10 + tid : 0) && list[V(2)][0] == 12);
    CHECK(corner(images[tid & 1]) == (tid & 1 ? 5 : 4));)",
               {{"left", bytes_of<uint32_t>({1, 2})},
                {"right", bytes_of<uint32_t>({30})},
                {"list[0]", bytes_of<uint32_t>({10})},
                {"list[1]", bytes_of<uint32_t>({11})},
                {"list[2]", bytes_of<uint32_t>({12})}},
               4, {{"images[0]", counting({"r32float", 2, 2})}, {"images[1]", counting({"r32float", 3, 2})}});
}

TEST_P(HlslResources, Counters) {
  const Buffers after = run(R"(
    ConsumeStructuredBuffer<uint> queue; AppendStructuredBuffer<uint> odd; RWStructuredBuffer<uint> slots;
    void keep(AppendStructuredBuffer<uint> to, uint x) { to.Append(x); }
    [numthreads(4, 1, 1)] void main() {
      uint x = queue.Consume();
      if (x & 1) keep(odd, x);
      slots[slots.IncrementCounter()] = 7;
    })",
                            {{"queue", bytes_of<uint32_t>({99, 1, 2, 5, 4, 77})},
                             {"queue_counter", bytes_of<uint32_t>({5})},
                             {"odd", Bytes(12)},
                             {"odd_counter", Bytes(4)},
                             {"slots", Bytes(20)},
                             {"slots_counter", bytes_of<uint32_t>({2})}});
  std::vector<uint32_t> odd = values_of<uint32_t>(after.at("odd"));
  std::ranges::sort(odd);
  EXPECT_EQ(odd, (std::vector<uint32_t>{0, 1, 5}));
  EXPECT_EQ(after.at("slots"), bytes_of<uint32_t>({0, 0, 7, 7, 7}));
  EXPECT_EQ(after.at("queue_counter"), bytes_of<uint32_t>({1}));
  EXPECT_EQ(after.at("odd_counter"), bytes_of<uint32_t>({2}));
  EXPECT_EQ(after.at("slots_counter"), bytes_of<uint32_t>({6}));
}

TEST_P(HlslResources, ASpecializationConstantIsAnOverride) {
  const Module module = Module::from_hlsl(R"(
    [[vk::constant_id(3)]] const uint scale = 2; RWStructuredBuffer<uint> data;
    [numthreads(1, 1, 1)] void main() { data[0] *= scale; })");
  const auto with = [&](const KernelOptions& options) {
    return values_of<uint32_t>(
        test::run(device(), module, {{"data", bytes_of<uint32_t>({5})}}, {}, options)["data"])[0];
  };
  EXPECT_EQ(with({}), 10);
  EXPECT_EQ(with({.overrides = {{"scale", 7}}}), 35);
  EXPECT_EQ(with({.overrides = {{"3", 3}}}), 15);
}

}  // namespace
}  // namespace lanework::test
