#include <numeric>

#include "base/scalar.h"
#include "front/hlsl/facts.h"

namespace lanework::test {
namespace {

/// "name@offset" for each member of the first binding, or of its elements, and then their size.
std::string layout_of(const std::string& source) {
  const Module module = Module::from_hlsl(source);
  const Type& whole = *module.bindings().at(0).type;
  const Type& type = whole.element ? *whole.element : whole;
  std::string text;
  for (const Type::Member& member : type.members) text += fmt::format("{}@{} ", member.name, member.offset);
  return text + std::to_string(type.size);
}

std::string rows(std::string_view members) { return layout_of(fmt::format("cbuffer C {{ {} }};", members)); }

std::string tight(std::string_view members) {
  return layout_of(fmt::format("struct S {{ {} }}; StructuredBuffer<S> s;", members));
}

TEST(HlslPacking, NothingCrossesARow) {
  EXPECT_EQ(rows("float2 a; float4 b; float2 c;"), "a@0 b@16 c@32 48");
  EXPECT_EQ(rows("float a; float2 b; float c;"), "a@0 b@4 c@12 16");
  EXPECT_EQ(rows("float a; float3 b; bool c; int3 d;"), "a@0 b@4 c@16 d@20 32");
  EXPECT_EQ(rows("float a, b, c; float2 d;"), "a@0 b@4 c@8 d@16 32");
  EXPECT_EQ(rows("half a; float b; half3 c; half2 d;"), "a@0 b@4 c@8 d@16 32");
}

TEST(HlslPacking, AggregatesStartARowButDoNotFillTheirLast) {
  EXPECT_EQ(rows("float a; float b[3]; float c;"), "a@0 b@16 c@52 64");
  EXPECT_EQ(rows("float a; struct { float x; } b; float2 c;"), "a@0 b@16 c@20 32");
  EXPECT_EQ(rows("struct { float4 x; float y; } a[2]; float b;"), "a@0 b@52 64");
}

TEST(HlslPacking, MatricesHaveAVectorInEachRow) {
  EXPECT_EQ(rows("float a; float2x3 b; float c;"), "a@0 b@16 c@56 64");
  EXPECT_EQ(rows("float a; row_major float2x3 b; float c;"), "a@0 b@16 c@44 48");
  EXPECT_EQ(rows("float a; float3x1 b; float1x2 c;"), "a@0 b@4 c@16 48");
  EXPECT_EQ(rows("\n#pragma pack_matrix(row_major)\nfloat2x4 a; column_major float2x4 b;"), "a@0 b@32 96");
}

TEST(HlslPacking, ATypedefKeepsThePragmaThatItWasUnder) {
  EXPECT_EQ(layout_of(R"(
    typedef float2x4 Open;
    #pragma pack_matrix(column_major)
    typedef float2x4 Columns;
    #pragma pack_matrix(row_major)
    cbuffer C { Open a; Columns b; float4 c; };)"),
            "a@0 b@32 c@96 112");
}

TEST(HlslPacking, Packoffset) {
  EXPECT_EQ(rows("float2 a : packoffset(c2.z); float b : packoffset(c0.y); float c;"), "b@4 a@40 c@48 64");
}

TEST(HlslPacking, StructuredBuffersAreTight) {
  EXPECT_EQ(tight("float3 a; float3 b; float4 c;"), "a@0 b@12 c@24 40");
  EXPECT_EQ(tight("half a; float3x3 b; bool c; half d[3];"), "a@0 b@4 c@40 d@44 52");
}

TEST(HlslBindings, NameTheOrderOfMatrices) {
  const Module module = Module::from_hlsl("cbuffer C { float2x3 a; row_major float2x3 b[4][2]; };");
  const std::vector<Type::Member>& members = module.bindings()[0].type->members;
  EXPECT_EQ(members[0].type->name, "column_major float2x3");
  EXPECT_EQ(members[1].type->name, "row_major float2x3[4][2]");
}

TEST(HlslBindings, RegistersAreGivenOrTheLowestFree) {
  const Module module = Module::from_hlsl(R"(
    StructuredBuffer<int> a; Buffer<int> b : register(t0); RWBuffer<int> c : register(space2);
    [[vk::binding(4, 1)]] ByteAddressBuffer d; struct S { int x; }; ConstantBuffer<S> e; int loose;)");
  std::string text;
  for (const Binding& binding : module.bindings())
    text += fmt::format("{} {}:{} {}; ", binding.name, binding.group, binding.binding, binding.type->name);
  EXPECT_EQ(text,
            "a 0:1 StructuredBuffer<int>; b 0:0 Buffer<int>; c 2:0 RWBuffer<int>; d 1:4 ByteAddressBuffer; "
            "e 0:1 S; $Globals 0:0 $Globals; ");
}

class HlslBuffers : public HlslTest {};
ON_EVERY_DEVICE(HlslBuffers);

/// Each float is its own offset, in words.
Bytes counting(size_t count) {
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), 0.0F);
  return bytes_of(values);
}

TEST_P(HlslBuffers, SharedNumbersAreBoundByName) {
  const std::string source = R"(
    cbuffer C : register(b0) { float4 c; }; Buffer<float> t : register(t0); RWBuffer<float> u : register(u0);
    [numthreads(1, 1, 1)] void main() { u[0] = c.w * t[2]; })";
  EXPECT_EQ(
      values_of<float>(run(source, {{"C", counting(4)}, {"t", counting(3)}, {"u", Bytes(4)}}).at("u"))[0], 6);
  try {
    run(source, {{"0:0", counting(4)}});
    ADD_FAILURE() << "accepted";
  } catch (const Error& error) {
    EXPECT_STREQ(
        error.what(),
        "'0:0' is ambiguous, since 'C', 't' and 'u' share that space and number; give a name instead");
  }
}

TEST_P(HlslBuffers, ConstantBuffers) {
  // The second has members in the padding of others, so the IR sees only its words.
  expect_facts(R"(
    struct Light { float a; float2 b; };
    cbuffer Padded { float x; float3 y; float list[2]; float2x3 m; row_major float2x2 r; Light lights[2]; };
    cbuffer Shared { float list2[2]; float x2; float2x2 m2; float2 y2; Light lights2[2]; float z2; };)",
               R"(
    CHECK(float4(x, y) == float4(0, 1, 2, 3));
    CHECK(list[V(1)] == 8 && lights[V(1)].b.y == 38 && r[1][V(0)] == 28);
    CHECK(m == float2x3(12, 16, 20, 13, 17, 21));
    CHECK(m[V(1)].zy == float2(21, 17));
    CHECK(m[V(1)][V(2)] == 21 && m._m01_m10[V(1)] == 13);
    CHECK(list2[V(1)] == 4 && x2 == 5 && y2.y == 15 && m2[V(0)][1] == 12 && z2 == 23);
    Light copies[2] = lights2;
    CHECK(copies[1].b.x == 21 && lights2[V(1)].b[V(1)] == 22);
    CHECK(list[tid + 2] == 0 && list2[tid + 2] == 0 && m2[tid][tid - 1] == 0 && lights2[tid - 1].b.y == 0);)",
               {{"Padded", counting(40)}, {"Shared", counting(24)}});
}

TEST_P(HlslBuffers, StructuredBuffers) {
  expect_facts(R"(
    struct Item { float3 a; float4 b; float2x2 m; };
    RWStructuredBuffer<Item> items; StructuredBuffer<float3> points; StructuredBuffer<row_major float2x2> rows;
    float last(StructuredBuffer<float3> any) { uint n, stride; any.GetDimensions(n, stride); return any[n - 1].z + stride; })",
               R"(
    CHECK(items[V(1)].b == float4(14, 15, 16, 17));
    CHECK(items[0].m[0] == float2(7, 9));
    CHECK(points.Load(V(1)).y == 4 && last(points) == 20 && points[V(3)].x == 0 && rows[0][0].y == 1);
    Item copy = items[0]; copy.a.y = -1; items[1] = copy; items[1].m[V(1)] += 100; items[1].b.wx = 0;
    CHECK(items[1].m == float2x2(7, 9, 108, 110));
    CHECK(float4(items[1].a.y, items[1].b.xyw) == float4(-1, 0, 4, 0));)",
               {{"items", counting(22)}, {"points", counting(9)}, {"rows", counting(4)}});
}

TEST_P(HlslBuffers, BoolsAndShortIntegers) {
  const Buffers result = run(R"(
    struct Item { bool2 flags; int16_t low; uint16_t high; }; RWStructuredBuffer<Item> items;
    [numthreads(1, 1, 1)] void main() { Item x = items[0]; x.low *= 2; x.high += x.flags.x; items[1] = x; })",
                             {{"items", bytes_of<uint32_t>({8, 0, 0x7E01FFFF, 9, 9, 9})}});
  EXPECT_EQ(values_of<uint32_t>(result.at("items")),
            (std::vector<uint32_t>{8, 0, 0x7E01FFFF, 1, 0, 0x7E02FFFE}));
}

TEST_P(HlslBuffers, ByteAddressBuffers) {
  expect_facts(R"(
    struct Item { float a; float2x2 m; }; RWByteAddressBuffer bytes;
    void put(RWByteAddressBuffer to, uint at, float x) { to.Store(at, x); })",
               R"(
    uint size; bytes.GetDimensions(size);
    CHECK(asfloat(bytes.Load3(V(4))) == float3(1, 2, 3));
    CHECK(size == 32 && bytes.Load<Item>(V(8)).m[0].y == 5 && bytes.Load<float[2]>(4)[1] == 2);
    CHECK(bytes.Load<vector<float, 4>>(V(24)) == float4(6, 7, 0, 0));
    bytes.Store2(V(28), int2(-1, 5)); put(bytes, 0, 2.5); bytes.Store<uint>(4, 2.5);
    CHECK(bytes.Load<int>(28) == -1 && bytes.Load<float>(0) == 2.5 && bytes.Load(4) == 2);)",
               {{"bytes", counting(8)}});
}

TEST_P(HlslBuffers, NeighboursStoreHalvesOfOneWord) {
  for (const std::string_view more :
       {"", "bytes.Store(128, bytes.Load(132));", "bytes.InterlockedOr(128, 0x7C017C01);"}) {
    std::vector<uint16_t> halves(68, 0x7C01);
    for (size_t i = 0; i < 64; ++i) halves[i] = bits_of(Scalar::F16, static_cast<double>(i));
    const Buffers result = run(fmt::format(R"(RWByteAddressBuffer bytes;
      [numthreads(64, 1, 1)] void main(uint i : SV_GroupIndex) {{
        bytes.Store<half>(2 * i, bytes.Load<half>(2 * i) + 1);
        if (i == 0) {{ {} }}
      }})",
                                           more),
                               {{"bytes", bytes_of(halves)}});
    for (size_t i = 0; i < 64; ++i) halves[i] = bits_of(Scalar::F16, static_cast<double>(i + 1));
    EXPECT_EQ(values_of<uint16_t>(result.at("bytes")), halves) << more;
  }
}

TEST_P(HlslBuffers, Interlocked) {
  expect_facts("RWByteAddressBuffer bytes; RWStructuredBuffer<int2> pairs; groupshared uint count, owner;",
               R"(
    uint ticket, before; const int negative = -int(tid);
    InterlockedAdd(count, 1, ticket); InterlockedCompareExchange(owner, 0, tid + 1, before);
    InterlockedMin(pairs[0].y, negative); InterlockedCompareStore(pairs[0].x, 0, 7);
    bytes.InterlockedMin(0, negative); bytes.InterlockedMax(4, uint(negative)); bytes.InterlockedAdd(8, ticket);
    if (tid == 0) DeviceMemoryBarrier();
    AllMemoryBarrierWithGroupSync();
    CHECK(count == 64 && (before == 0) == (owner == tid + 1) && pairs[0].x == 7 && pairs[0].y == -63);
    CHECK(bytes.Load<int3>(0) == int3(-63, -1, 2016));)",
               {{"bytes", Bytes(12)}, {"pairs", Bytes(8)}}, 64);
}

TEST_P(HlslBuffers, ALiteralMakesAWordSignedOnlyIfItIsNegative) {
  expect_facts("RWByteAddressBuffer bytes;", R"(
    int before;
    bytes.InterlockedMin(0, 5); bytes.InterlockedMax(4, 5, before); bytes.InterlockedMin(8, -5);
    CHECK(bytes.Load<int3>(0) == int3(5, -1, -5) && before == -1);)",
               {{"bytes", bytes_of<int32_t>({-1, -1, 1})}});
}

}  // namespace
}  // namespace lanework::test
