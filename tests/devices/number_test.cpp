// The corners of arithmetic. Each case runs three ways: on values that differ between invocations, on values
// that do not, and on values that the compiler can see.
#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <limits>

#include "support/device_test.h"

namespace lanework::test {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kLargest = std::numeric_limits<float>::max();
constexpr float kLeastNormal = std::numeric_limits<float>::min();
constexpr float kLeast = std::numeric_limits<float>::denorm_min();

struct Number {
  Number(float value) : type("f32"), bits(std::bit_cast<uint32_t>(value)) {}
  Number(int32_t value) : type("i32"), bits(value) {}
  Number(uint32_t value) : type("u32"), bits(value) {}

  bool matches(uint32_t found) const {
    const auto is_nan = [](uint32_t word) { return std::isnan(std::bit_cast<float>(word)); };
    return found == bits || (type == "f32" && is_nan(bits) && is_nan(found));
  }

  std::string_view type;
  uint32_t bits;
};

struct Case {
  const char* expression;  ///< Of `a`, `b` and `c`.
  Number expected;
  Number a;
  Number b = 0;
  Number c = 0;
};

class Numbers : public DeviceTest {
 protected:
  static void check(const std::vector<Case>& cases) {
    std::string functions;
    std::string calls;
    std::vector<uint32_t> inputs;
    for (size_t i = 0; i < cases.size(); ++i) {
      const auto& [expression, expected, a, b, c] = cases[i];
      functions += fmt::format(
          "fn case{}(bits: vec3u) -> u32 {{ let a = bitcast<{}>(bits.x); let b = bitcast<{}>(bits.y); "
          "let c = bitcast<{}>(bits.z); return bitcast<u32>({}({})); }}\n",
          i, a.type, b.type, c.type, expected.type, expression);
      calls += fmt::format(
          "out[{0} * 2 + lane] = vec4(case{0}(x[{0} * 2 + lane]), case{0}(x[{0} * 2]), case{0}(vec3({1}, "
          "{2}, {3})), 0);\n",
          i, a.bits, b.bits, c.bits);
      inputs.insert(inputs.end(), {a.bits, b.bits, c.bits, 0, a.bits, b.bits, c.bits, 0});
    }
    const std::string source = fmt::format(R"(enable f16;
      @group(0) @binding(0) var<storage, read_write> out: array<vec4u>;
      @group(0) @binding(1) var<storage> x: array<vec3u>;
      {}
      @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) lane: u32) {{ {} }})",
                                           functions, calls);
    const auto out =
        output_of<uint32_t>(source, inputs.size(), {{"x", bytes_of(inputs)}}, {}, {.strict = true});
    for (size_t i = 0; i < cases.size(); ++i) {
      const uint32_t* found = &out[8 * i + 4];
      for (const char* way : {"varying", "uniform", "constant"}) {
        EXPECT_TRUE(cases[i].expected.matches(*found))
            << fmt::format("{} on the {} {:#x}, {:#x} is {:#x}, not {:#x}", cases[i].expression, way,
                           cases[i].a.bits, cases[i].b.bits, *found, cases[i].expected.bits);
        ++found;
      }
    }
  }
};
ON_EVERY_DEVICE(Numbers);

TEST_P(Numbers, NanAndInfinity) {
  check({{"a + b", kNan, kInfinity, -kInfinity},
         {"a - a", kNan, kInfinity},
         {"a * 0", kNan, kInfinity},
         {"a / a", kNan, 0.0F},
         {"a / b", -kInfinity, 1.0F, -0.0F},
         {"a * 2", kInfinity, kLargest},
         {"sqrt(a)", kNan, -1.0F},
         {"sqrt(a)", kInfinity, kInfinity},
         {"a == a", 0, kNan},
         {"a != a", 1, kNan},
         {"a < b || a >= b", 0, kNan, 1.0F},
         {"!(a > b)", 1, kNan, 1.0F},
         {"min(a, b)", 2.0F, kNan, 2.0F},
         {"min(a, b)", 2.0F, 2.0F, kNan},
         {"max(a, b)", 2.0F, kNan, 2.0F},
         {"max(a, b)", 2.0F, 2.0F, kNan},
         {"max(a, b)", kNan, kNan, kNan},
         {"clamp(a, b, c)", 1.0F, kNan, 1.0F, 2.0F},
         {"floor(a)", -kInfinity, -kInfinity},
         {"round(a)", kNan, kNan},
         {"bool(a)", 1, kNan},
         {"frexp(a).fract", kInfinity, kInfinity},
         {"frexp(a).exp", 0, kNan}});
}

TEST_P(Numbers, TranscendentalsAtTheirEnds) {
  check({{"exp(a)", 0.0F, -kInfinity},
         {"exp(a)", kInfinity, 89.0F},
         {"exp(a)", 0.0F, -200.0F},
         {"exp(a)", kNan, kNan},
         {"exp(a)", 1.0F, 0.0F},
         {"exp2(a)", kInfinity, kInfinity},
         {"exp2(a)", kInfinity, 128.0F},
         {"exp2(a)", 0.0F, -1e30F},
         {"log(a)", -kInfinity, 0.0F},
         {"log(a)", kNan, -1.0F},
         {"log(a)", kInfinity, kInfinity},
         {"log2(a)", kNan, kNan},
         {"inverseSqrt(a)", kInfinity, 0.0F},
         {"inverseSqrt(a)", 0.0F, kInfinity},
         {"tanh(a)", 1.0F, kInfinity},
         {"tanh(a)", -1.0F, -100.0F},
         {"tanh(a)", kNan, kNan},
         {"sinh(a)", -kInfinity, -100.0F},
         {"cosh(a)", kInfinity, -100.0F},
         {"sin(a)", kNan, kInfinity},
         {"cos(a)", kNan, kNan},
         {"abs(sin(a)) <= 1", 1, 1e30F},
         {"asin(a)", kNan, 1.5F},
         {"acosh(a)", kNan, 0.5F},
         {"atanh(a)", kInfinity, 1.0F},
         {"pow(a, b)", 0.0F, 0.0F, 2.0F},
         {"pow(a, b)", 1.0F, 5.0F, 0.0F},
         {"atan2(a, b)", 0.0F, 0.0F, 1.0F}});
}

TEST_P(Numbers, SignedZeros) {
  check({{"a + 0", 0.0F, -0.0F},
         {"0 - a", 0.0F, 0.0F},
         {"-a", -0.0F, 0.0F},
         {"a * 0", -0.0F, -3.0F},
         {"abs(a)", 0.0F, -0.0F},
         {"ceil(a)", -0.0F, -0.5F},
         {"round(a)", -0.0F, -0.5F},
         {"trunc(a)", -0.0F, -0.9F},
         {"sqrt(a)", -0.0F, -0.0F},
         {"a == b", 1, 0.0F, -0.0F},
         {"bool(a)", 0, -0.0F},
         {"select(a, b, a == b)", -0.0F, 0.0F, -0.0F}});
}

TEST_P(Numbers, Subnormals) {
  check({{"a / 2", kLeastNormal / 2, kLeastNormal},
         {"a + a", 2 * kLeast, kLeast},
         {"a * b", kLeast, 0x1p-100F, 0x1p-49F},
         {"a / b", 3.0F, 3 * kLeast, kLeast},
         {"a > 0", 1, kLeast},
         {"max(a, b)", kLeast, kLeast, 0.0F},
         {"ceil(a)", 1.0F, kLeast},
         {"sqrt(a)", 0x1p-74F, 2 * kLeast},
         {"frexp(a).exp", -148, kLeast},
         {"frexp(a).fract", 0.75F, 3 * kLeast},
         {"ldexp(a, b)", kLeast, 0x1p127F, -276},
         {"ldexp(a, b)", 0x1p127F, kLeast, 276},
         {"ldexp(a, b)", 2 * kLeast, 0.75F, -148},
         {"ldexp(a, b)", kLeast, 0x1.000002p0F, -150},
         {"ldexp(a, b)", 0.0F, 1.0F, INT32_MIN},
         {"ldexp(a, b)", kInfinity, 1.0F, INT32_MAX},
         {"abs(log2(a) + 149) < 1e-3", 1, kLeast},
         {"f16(a)", 0x1p-24F, 0x1p-24F},
         {"f16(a) * f16(b)", 0x1p-24F, 0x1p-12F, 0x1p-12F}});
}

TEST_P(Numbers, ConversionsSaturate) {
  check({{"i32(a)", 2147483520, 3e9F},
         {"i32(a)", 2147483520, kInfinity},
         {"i32(a)", INT32_MIN, -3e9F},
         {"i32(a)", 0, kNan},
         {"i32(a)", -1, -1.9F},
         {"u32(a)", 4294967040U, 5e9F},
         {"u32(a)", 3000000000U, 3e9F},
         {"u32(a)", 0U, -1.5F},
         {"u32(a)", 0U, -kInfinity},
         {"u32(a)", 0U, kNan},
         {"i32(f16(a))", 65504, kInfinity},
         {"i32(f16(a))", -65504, -kInfinity},
         {"u32(f16(a))", 0U, kNan},
         {"pack4x8unorm(vec4(a, b, c, 0.5))", 0x800000FFU, 7.0F, -7.0F, kNan},
         {"pack4xI8Clamp(vec4(a, b, c, 0))", 0x00FB807FU, 300, -300, -5}});
}

TEST_P(Numbers, RoundingIsToNearestEven) {
  check({{"f32(a)", 0x1p32F, 0xFFFFFFFFU},
         {"f32(a)", 16777216.0F, 16777217},
         {"f32(a)", 0x1.000002p31F, 0x80000081U},
         {"round(a)", 2.0F, 2.5F},
         {"round(a)", -4.0F, -3.5F},
         {"round(a)", 0.0F, 0.49999997F},
         {"round(a)", 8388609.0F, 8388609.0F},
         {"f16(a)", 2048.0F, 2049.0F},
         {"f16(a)", 2052.0F, 2051},
         {"f16(a)", 65504.0F, 65519.0F},
         {"f16(a)", kInfinity, 65520.0F},
         {"f16(a) + f16(b) + f16(b)", 2048.0F, 2048.0F, 1.0F},
         {"a / b", 1.0F / 3, 1.0F, 3.0F},
         {"a / 49", 1.0F, 49.0F}});
}

TEST_P(Numbers, StrictModeFusesOnlyFma) {
  check({{"a * a + b", 0.0F, 1 + 0x1p-13F, -1 - 0x1p-12F},
         {"fma(a, a, b)", 0x1p-26F, 1 + 0x1p-13F, -1 - 0x1p-12F},
         {"a + b - b", 0.0F, 1.0F, 1e10F}});
}

TEST_P(Numbers, Integers) {
  check({{"a / b", 7, 7, 0},
         {"a % b", 0, 7, 0},
         {"a / b", 7U, 7U, 0U},
         {"a / b", INT32_MIN, INT32_MIN, -1},
         {"a % b", 0, INT32_MIN, -1},
         {"a / 4", -1, -7},
         {"a % 4", -3, -7},
         {"a >> 2", -2, -7},
         {"a + 1 > a", 0, INT32_MAX},
         {"a * 2 / 2", -1, INT32_MAX},
         {"abs(a)", INT32_MIN, INT32_MIN},
         {"-a", INT32_MIN, INT32_MIN},
         {"a << b", 2, 1, 33U},
         {"a >> b", 8U, 8U, 32U},
         {"countLeadingZeros(a)", 32, 0},
         {"countTrailingZeros(a)", 32U, 0U},
         {"firstLeadingBit(a)", -1, -1},
         {"firstLeadingBit(a)", 2, -8},
         {"extractBits(a, b, c)", -1, INT32_MIN, 31U, 9U},
         {"extractBits(a, b, c)", 0U, ~0U, 32U, 1U},
         {"insertBits(a, 5, b, c)", 5U, ~0U, 0U, 99U},
         {"dot4I8Packed(a, a)", 65536, 0x80808080U},
         {"dot4U8Packed(a, a)", 260100U, ~0U}});
}

TEST_P(Numbers, PackedDotProductsOfMaskedBytes) {
  check({{"dot4I8Packed(a & 0x7F7F7F7F, b)", -4 * 127 * 128, ~0U, 0x80808080U},
         {"dot4I8Packed(b, a & 0x7F7F7F7F)", 4 * 127 * 127, ~0U, 0x7F7F7F7FU},
         {"dot4I8Packed(a & 0x8F0F0F0F, b)", 113 - 3 * 15, ~0U, ~0U},
         {"dot4U8Packed(a & 0x7F7F7F7F, b)", 4U * 127 * 255, ~0U, ~0U}});
}

}  // namespace
}  // namespace lanework::test
