// What HLSL means where that is not what WGSL does.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "support/device_test.h"
#include "support/export.h"

namespace lanework::test {
namespace {

using Words = std::vector<uint32_t>;

class Direct3D : public DeviceTest {
 protected:
  /// `zero` is not known at compile time.
  static Module module_of(std::string_view body, uint32_t threads) {
    return Module::from_hlsl(fmt::format(R"(
      RWStructuredBuffer<uint> result;
      StructuredBuffer<uint> zeros;
      groupshared uint tile[128];
      [numthreads({}, 1, 1)] void main(uint me : SV_GroupIndex, uint id : SV_DispatchThreadID) {{
        const uint zero = zeros[me];
        {}
      }})",
                                         threads, body));
  }

  /// Its exports must agree.
  static Words result_of(std::string_view body, uint32_t threads, uint32_t groups = 1) {
    const Module module = module_of(body, threads);
    const Buffers inputs{{"result", Bytes(size_t{4} * threads * groups)}, {"zeros", Bytes(512)}};
    const Bytes result = test::run(device(), module, inputs, {groups}).at("result");
    if (is("interp")) {
      for (const char* language : {"wgsl", "hlsl"})
        EXPECT_EQ(run_export(language, module, inputs, {groups}).at("result"), result)
            << language << ": " << body;
    }
    return values_of<uint32_t>(result);
  }

  /// `Z` stands for a zero that is folded, and then for one that is not.
  static void expect_value(const std::string& expression, uint32_t expected) {
    for (const char* zero : {"0u", "zero"}) {
      EXPECT_EQ(result_of(fmt::format("const uint Z = {}; result[me] = {};", zero, expression), 16),
                Words(16, expected))
          << expression << " with " << zero;
    }
  }
};
ON_EVERY_DEVICE(Direct3D);

TEST_P(Direct3D, UnsignedDivisionByZeroGivesAllOnes) {
  expect_value("7u / Z", UINT32_MAX);
  expect_value("0u % Z", UINT32_MAX);
  expect_value("dot(uint2(9, 9) / uint2(Z, 2), uint2(1, 1))", 3);
  expect_value("uint16_t(7) / uint16_t(Z)", 0xFFFF);
  expect_value("7u - 7u / Z * Z", 7);
  expect_value("7u / (Z + 2) + 10 * (7u % (Z + 4))", 33);
}

TEST_P(Direct3D, ConversionsSaturate) {
  expect_value("uint(5e9f + Z)", UINT32_MAX);
  expect_value("uint(4294967040.0f + Z)", 4294967040);
  expect_value("uint(-5.0f + Z)", 0);
  expect_value("int(3e9f + Z)", INT32_MAX);
  expect_value("int(-3e9f + Z)", 0x80000000);
  expect_value("int(asfloat(0x7FC00000 + Z))", 0);
  expect_value("int(asfloat16(uint16_t(0x7C00 + Z)))", INT32_MAX);
}

TEST_P(Direct3D, F32ToF16RoundsTowardZero) {
  expect_value("f32tof16(1.0009f + Z)", 0x3C00);
  expect_value("f32tof16(-1.0009f + Z)", 0xBC00);
  expect_value("f32tof16(1.5f + Z)", 0x3E00);
  expect_value("f32tof16(1e9f + Z)", 0x7BFF);
  expect_value("f32tof16(asfloat(0x7F800000 + Z))", 0x7C00);
  expect_value("f32tof16(1.1e-7f + Z)", 1);
}

TEST_P(Direct3D, FracStaysBelowOne) {
  expect_value("asuint(frac(-1e-20f + Z))", std::bit_cast<uint32_t>(std::nextafter(1.0F, 0.0F)));
  expect_value("asuint(frac(-1.25f + Z))", std::bit_cast<uint32_t>(0.75F));
}

TEST_P(Direct3D, ARemainderHasItsDividendsSignAndIsBelowItsDivisor) {
  expect_value("fmod(0.9f + Z, 0.1f) >= 0", 1);
  expect_value("(-0.9f + Z) % 0.1f <= 0", 1);
  expect_value("all(abs(float2(1e10f, 3e12f + Z) % 7) < 7)", 1);
  expect_value("asuint(fmod(-7.0f + Z, 3))", std::bit_cast<uint32_t>(-1.0F));
  expect_value("asuint(7.5 % -2.0)", std::bit_cast<uint32_t>(1.5F));
}

// The first groups fill the tile, and in the last only five threads come to write it.
TEST_P(Direct3D, WhatSkippingThreadsDidNotWriteIsZero) {
  const uint32_t groups = is("cuda") ? 4000 : 9;
  const std::string work =
      "tile[me] = 1; GroupMemoryBarrierWithGroupSync(); for (uint i = 0; i < 128; i++) result[id] += "
      "tile[i];";
  const std::string skips = fmt::format("id >= {}u + zero", (groups - 1) * 128 + 5);
  Words expected(size_t{groups - 1} * 128, 128);
  expected.insert(expected.end(), 5, 5);
  expected.resize(size_t{groups} * 128);
  for (const std::string& body :
       {fmt::format("if ({}) return; {}", skips, work),
        fmt::format("if (!({})) {{ {} }} else {{ result[id] = zero; }}", skips, work),
        fmt::format("for (uint k = 0; k <= zero; k++) {{ if ({}) break; {} }}", skips, work)}) {
    EXPECT_TRUE(result_of(body, 128, groups) == expected) << body;
  }
}

TEST_P(Direct3D, AWavePassesAFenceTogether) {
  const Words sums = result_of(R"(
    tile[me] = me;
    GroupMemoryBarrierWithGroupSync();
    if (me < 32) {
      for (uint stride = 32; stride > 0; stride /= 2) {
        const uint other = tile[me + stride];
        GroupMemoryBarrier();
        tile[me] += other;
        GroupMemoryBarrier();
      }
      result[me] = tile[0];
    })",
                               64);
  EXPECT_EQ(std::ranges::count(sums, 63 * 32), 32);
}

TEST(Fences, AreExportedAsTheyAre) {
  const std::string text = Module::from_hlsl(R"(
    RWStructuredBuffer<uint> y;
    [numthreads(8, 1, 1)] void main(uint i : SV_GroupIndex) { if (i < 4) { y[i] = 1; AllMemoryBarrier(); } })")
                               .emit(Format::Hlsl);
  EXPECT_NE(text.find("DeviceMemoryBarrier();"), std::string::npos) << text;
  EXPECT_NE(text.find("GroupMemoryBarrier();"), std::string::npos) << text;
  EXPECT_EQ(text.find("WithGroupSync"), std::string::npos) << text;
}

}  // namespace
}  // namespace lanework::test
