// HLSL's int64_t, uint64_t and double, against C++'s.
#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "support/device_test.h"
#include "support/export.h"

namespace lanework::test {
namespace {

using Longs = std::vector<uint64_t>;

Module module_of(std::string_view body, uint32_t threads) {
  return Module::from_hlsl(fmt::format(R"(
    RWStructuredBuffer<uint64_t> result;
    RWByteAddressBuffer raw;
    groupshared int64_t least;
    [numthreads({}, 1, 1)] void main(uint id : SV_DispatchThreadID, uint lane : SV_GroupIndex) {{
      const uint64_t zero = raw.Load<uint64_t>(32);
      {}
    }})",
                                       threads, body),
                           "wide.hlsl");
}

class WideScalars : public DeviceTest {
 protected:
  /// Its export must agree.
  static Longs result_of(std::string_view body, size_t count, uint32_t threads = 1, uint32_t groups = 1,
                         const char* buffer = "result") {
    const Module module = module_of(body, threads);
    const Buffers inputs{{"result", Bytes(8 * count)}, {"raw", Bytes(44)}};
    const Buffers outputs = test::run(device(), module, inputs, {groups});
    if (is("interp")) {
      EXPECT_TRUE(run_export("hlsl", module, inputs, {groups}) == outputs);
    }
    return values_of<uint64_t>(
        {outputs.at(buffer).begin(), outputs.at(buffer).begin() + static_cast<ptrdiff_t>(8 * count)});
  }
};
ON_EVERY_DEVICE(WideScalars);

TEST_P(WideScalars, HashAsCppDoes) {
  Longs expected(300);
  for (uint64_t i = 0; i < expected.size(); ++i) {
    uint64_t z = (i + 1) * 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    expected[i] = (z ^ z >> 31) % (i * i * i * i * 977 + 3);
  }
  EXPECT_EQ(result_of(R"(
      uint64_t i = id, z = (i + 1) * 0x9E3779B97F4A7C15ull;
      z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
      result[i] = (z ^ z >> 31) % (i * i * i * i * 977 + 3);)",
                      300, 100, 3),
            expected);
}

TEST_P(WideScalars, HaveDirect3DsEdges) {
  EXPECT_EQ(result_of(R"(
      result[0] = 5 / zero;
      result[1] = (uint64_t)(1e30 + zero);
      result[2] = (int64_t)(-1e30f + zero);
      result[3] = (zero + 1) << 65;
      result[4] = -5 + (int)zero;
      result[5] = firstbithigh(zero + 0x100000000) + 100 * countbits(~zero) + 10000 * firstbitlow(zero + (1ull << 40));
      result[6] = firstbithigh(zero);
      switch (zero + 0x100000001) { case 1: result[7] = 1; break; case 0x100000001: result[7] = 2; break; })",
                      8),
            (Longs{UINT64_MAX, UINT64_MAX, uint64_t{1} << 63, 2, static_cast<uint64_t>(-5), 406432,
                   UINT32_MAX, 2}));
}

TEST_P(WideScalars, DoublesKeepTheirBits) {
  const auto bits = [](double number) { return std::bit_cast<uint64_t>(number); };
  EXPECT_EQ(result_of(R"(
      double third = (zero + 1) / 3.0;
      uint low, high;
      asuint(third, low, high);
      result[0] = (uint64_t)high << 32 | low;
      raw.Store<double>(8, fma(asdouble(low, high), 3.0L, -1.0L));
      result[1] = raw.Load<uint64_t>(8);
      raw.Store<double>(16, sqrt(third * 6));
      result[2] = raw.Load<uint64_t>(16);)",
                      3),
            (Longs{bits(1.0 / 3), bits(-0x1p-54), bits(std::sqrt(2.0F))}));
}

TEST_P(WideScalars, AChoiceBetweenLiteralsIsExactInTheTypeThatTakesIt) {
  const auto bits = [](double number) { return std::bit_cast<uint64_t>(number); };
  EXPECT_EQ(result_of(R"(
      bool yes = id == 0;
      float single = yes ? 0.1 : 0.2;
      double all[] = {yes ? 0.25 : 5000000000, yes ? 1e300 : 0.0, (zero + 1.0L) * (yes ? 0.1 : 0.2),
                      !yes ? 0.3 : raw.Load(0) == 0 ? 0.1 : 0.2, select(yes, 0.1, 0.2), yes ? -3000000000 : 0,
                      single, (float)(yes ? 0.1 : 0.2), float(yes ? 0.1 : 0.2)};
      for (uint i = 0; i < 9; ++i) {
        raw.Store<double>(8, all[i]);
        result[i] = raw.Load<uint64_t>(8);
      }
      result[9] = (int64_t)(yes ? -1 : 3000000000);
      result[10] = (int64_t)1e30;
      result[11] = min(-3000000000, 0);)",
                      12),
            (Longs{bits(0.25), bits(1e300), bits(0.1), bits(0.1), bits(0.1), bits(-3e9), bits(0.1F),
                   bits(0.1F), bits(0.1F), UINT64_MAX, INT64_MAX, static_cast<uint64_t>(-3000000000)}));
}

TEST(WideScalarsInTools, AWideLiteralPrefersAWideOverloadAndWarnsIfItIsCutDown) {
  const Module module = Module::from_hlsl(R"(
      RWStructuredBuffer<int64_t> result;
      int64_t same(int x) { return x; }
      int64_t same(int64_t x) { return x; }
      [numthreads(1, 1, 1)] void main(uint id : SV_DispatchThreadID) {
        result[0] = same(5000000000);
        result[1] = id + 0x100000002;
      })");
  ASSERT_EQ(module.warnings().size(), 1);
  EXPECT_NE(module.warnings()[0].find("4294967298 is cut down to the 32 bits of 'uint'"), std::string::npos);
  EXPECT_EQ(values_of<uint64_t>(test::run(Device("interp"), module, {{"result", Bytes(16)}}).at("result")),
            (Longs{5000000000, 2}));
}

TEST_P(WideScalars, ANegatedShortWrapsBeforeItIsWidened) {
  EXPECT_EQ(result_of(R"(
      int16_t a = (int16_t)(zero + 0x7FFF), b = (int16_t)(raw.Load(0) + 1);
      int16_t negated = a * (int16_t)-1 - b;
      result[0] = (int64_t)negated;
      result[1] = negated < 0;
      result[2] = (int64_t)abs(negated);)",
                      3),
            (Longs{static_cast<uint64_t>(-32768), 1, static_cast<uint64_t>(-32768)}));
}

TEST_P(WideScalars, ADivisorThatIsZeroInOneLaneLeavesTheOthersAlone) {
  const Longs quotients =
      result_of("result[id] = (int64_t)(result[id] + 1000) / (int64_t)((int)lane - 9);", 32, 32);
  for (int64_t lane = 0; lane < 32; ++lane)
    EXPECT_EQ(static_cast<int64_t>(quotients[lane]), lane == 9 ? 1000 : 1000 / (lane - 9)) << lane;
}

TEST_P(WideScalars, AtomicsCarryIntoTheHighWord) {
  constexpr uint64_t kAll = 64 * 500;
  EXPECT_EQ(result_of(R"(
      InterlockedAdd(result[0], 0xFFFFFFFF);
      InterlockedMax(result[1], (uint64_t)id << 32 | (9 - id % 7));
      InterlockedMin(least, -((int64_t)lane << 33));
      GroupMemoryBarrierWithGroupSync();
      uint64_t old;
      InterlockedExchange(result[2], least, old);
      InterlockedCompareStore(result[3], 0, 1ull << 50);)",
                      4, 64, 500),
            (Longs{kAll * 0xFFFFFFFF, (kAll - 1) << 32 | (9 - (kAll - 1) % 7),
                   static_cast<uint64_t>(-(int64_t{63} << 33)), uint64_t{1} << 50}));
}

TEST_P(WideScalars, AtomicsOnRawBuffersStayInside) {
  // The buffer ends in the middle of the integer at 40.
  const std::string body = R"(
      raw.InterlockedAdd64(0, 0x80000000);
      raw.InterlockedMin64(8, -(int64_t)id);
      raw.InterlockedAdd(20, 1);
      uint64_t old = 7;
      raw.InterlockedOr64(40, ~zero, old);
      raw.InterlockedAdd64(24, old + raw.Load(40));)";
  EXPECT_EQ(result_of(body, 4, 50, 4, "raw"),
            (Longs{uint64_t{200} << 31, static_cast<uint64_t>(-199), uint64_t{200} << 32, 0}));
}

TEST_P(WideScalars, WavesCombineThem) {
  const Longs sums = result_of(
      "result[id] = WavePrefixSum((uint64_t)id << 31) + (uint64_t)WaveActiveMax(id * 0.5L);", 32, 32);
  for (uint64_t i = 0; i < sums.size(); ++i) EXPECT_EQ(sums[i], (i * (i - 1) / 2 << 31) + 15);
}

TEST(WideScalarsInTools, WgslRefusesThemByName) {
  try {
    module_of("result[0] = 1;", 1).emit(Format::Wgsl);
    FAIL() << "it was exported";
  } catch (const Error& error) {
    const std::string_view message = error.what();
    EXPECT_NE(message.find("WGSL has no 64-bit integers, so this 'u64' cannot be exported"),
              std::string::npos)
        << message;
    EXPECT_NE(message.find("wide.hlsl:2:"), std::string::npos) << message;
  }
}

TEST(WideScalarsInTools, TheCheckerSeesARaceOnEitherWordAndTheTracerEveryDigit) {
  const Device device("interp");
  const std::vector<Argument> arguments{{"result", Buffer(device, 16)}, {"raw", Buffer(device, 48)}};
  const auto kinds = [&](std::string_view body) {
    std::string found;
    for (const Finding& finding : Kernel(device, module_of(body, 2)).check({1}, arguments).findings)
      found += finding.is_error ? finding.kind : "";
    return found;
  };
  EXPECT_EQ(kinds("result[id] = 1; if (id == 0) raw.InterlockedAdd64(8, 1); else raw.Store(8, 1);"), "race");
  EXPECT_EQ(kinds("result[id] = 1; if (id == 0) raw.InterlockedAdd64(8, 1); else raw.Store(12, 1);"), "race");
  EXPECT_EQ(kinds("result[id] = 1; if (id == 0) raw.InterlockedAdd64(8, 1); else raw.Store(16, 1);"), "");

  std::string text;
  Kernel(device,
         module_of("InterlockedAdd(result[1], 0xFFFFFFFFFFFFFFFE); double3 d = double3(0.1, -2, 1e300);", 1))
      .trace({1}, arguments, {}, [&](const TraceLine& line) { text += line.text; });
  EXPECT_NE(text.find("result[1] = 18446744073709551615"), std::string::npos) << text;
  EXPECT_NE(text.find("d = (0.1, -2.0, 1e+300)"), std::string::npos) << text;
}

}  // namespace
}  // namespace lanework::test
