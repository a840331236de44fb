// Transcendentals against double precision, within the bounds of the WGSL specification's "Floating Point
// Accuracy". Where it has a bound be inherited from a formula, the bound here is that formula's to first
// order.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "base/scalar.h"
#include "support/device_test.h"

namespace lanework::test {
namespace {

constexpr double kEpsilon = 0x1p-23;
constexpr double kTrigBound = 0x1p-11;

double ulp(double value) { return std::ldexp(1, std::max(std::ilogb(value), -126) - 23); }
double half_ulp(double value) { return std::ldexp(1, std::max(std::ilogb(value), -14) - 10); }

double exp_bound(double x, double result) { return (3 + 2 * std::abs(x)) * ulp(result); }
double log_bound(double x, double result) { return x >= 0.5 && x <= 2 ? 0x1p-21 : 3 * ulp(result); }
double of_two_exps(double x) { return (4 + 2 * std::abs(x)) * kEpsilon * std::cosh(x); }
double of_one_log(double result) { return 0x1p-20 + 4 * ulp(result); }

struct Range {
  double low = 0;
  double high = 0;
};

struct Function {
  const char* call;  ///< Of `x` and `y`.
  Range x;
  double (*exact)(double x, double y);
  double (*bound)(double x, double y, double result);
  Range y = {1, 1};
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define EXACT(formula) []([[maybe_unused]] double x, [[maybe_unused]] double y) { return formula; }
#define BOUND(formula)                                                                            \
  []([[maybe_unused]] double x, [[maybe_unused]] double y, [[maybe_unused]] double r) -> double { \
    return formula;                                                                               \
  }
// NOLINTEND(bugprone-macro-parentheses)

// WGSL bounds sine and cosine from -pi to pi only; real kernels go far beyond, so the same bound is held
// there.
const Function kFunctions[] = {
    {"inverseSqrt(x)", {2e-38, 3e38}, EXACT(1 / std::sqrt(x)), BOUND(2 * ulp(r))},
    {"exp(x)", {-87, 88.7}, EXACT(std::exp(x)), BOUND(exp_bound(x, r))},
    {"exp2(x)", {-126, 127.9}, EXACT(std::exp2(x)), BOUND(exp_bound(x, r))},
    {"log(x)", {2e-38, 3e38}, EXACT(std::log(x)), BOUND(log_bound(x, r))},
    {"log(x)", {0.25, 4}, EXACT(std::log(x)), BOUND(log_bound(x, r))},
    {"log2(x)", {2e-38, 3e38}, EXACT(std::log2(x)), BOUND(log_bound(x, r))},
    {"log2(x)", {0.25, 4}, EXACT(std::log2(x)), BOUND(log_bound(x, r))},
    {"pow(x, y)",
     {1e-4, 1e4},
     EXACT(std::pow(x, y)),
     BOUND(exp_bound(std::log2(r), r) + r * (std::abs(y) * log_bound(x, std::log2(x)) + ulp(std::log2(r)))),
     {-9, 9}},
    {"sin(x)", {-std::numbers::pi, std::numbers::pi}, EXACT(std::sin(x)), BOUND(kTrigBound)},
    {"cos(x)", {-std::numbers::pi, std::numbers::pi}, EXACT(std::cos(x)), BOUND(kTrigBound)},
    {"sin(x)", {-1e5, 1e5}, EXACT(std::sin(x)), BOUND(kTrigBound)},
    {"cos(x)", {-1e5, 1e5}, EXACT(std::cos(x)), BOUND(kTrigBound)},
    {"sin(x)", {-4e6, 4e6}, EXACT(std::sin(x)), BOUND(1e-5)},
    {"cos(x)", {-4e6, 4e6}, EXACT(std::cos(x)), BOUND(1e-5)},
    {"tan(x)", {-4e6, 4e6}, EXACT(std::tan(x)), BOUND(1e-5 * std::abs(r))},
    {"sin(x)", {-3e38, 3e38}, EXACT(std::sin(x)), BOUND(1e-5)},
    {"cos(x)", {-3e38, 3e38}, EXACT(std::cos(x)), BOUND(1e-5)},
    {"tan(x)", {-3e38, 3e38}, EXACT(std::tan(x)), BOUND(1e-5 * std::abs(r))},
    {"tan(x)",
     {-std::numbers::pi, std::numbers::pi},
     EXACT(std::tan(x)),
     BOUND(kTrigBound * (1 + std::abs(r)) / std::abs(std::cos(x)))},
    {"asin(x)", {-1, 1}, EXACT(std::asin(x)), BOUND(std::max(6.81e-5, 4096 * ulp(r)))},
    {"acos(x)", {-1, 1}, EXACT(std::acos(x)), BOUND(std::max(6.77e-5, 4096 * ulp(r)))},
    {"atan(x)", {-3e38, 3e38}, EXACT(std::atan(x)), BOUND(4096 * ulp(r))},
    {"atan(x)", {-10, 10}, EXACT(std::atan(x)), BOUND(4096 * ulp(r))},
    {"atan2(x, y)", {-1e6, 1e6}, EXACT(std::atan2(x, y)), BOUND(4096 * ulp(r)), {-1e6, 1e6}},
    {"sinh(x)", {-88, 88}, EXACT(std::sinh(x)), BOUND(of_two_exps(x))},
    {"cosh(x)", {-88, 88}, EXACT(std::cosh(x)), BOUND(of_two_exps(x))},
    {"tanh(x)", {-12, 12}, EXACT(std::tanh(x)), BOUND(1e-5)},
    {"tanh(x)", {-3e38, 3e38}, EXACT(std::tanh(x)), BOUND(1e-5)},
    {"asinh(x)", {-1e18, 1e18}, EXACT(std::asinh(x)), BOUND(of_one_log(r))},
    {"acosh(x)", {1.01, 1e18}, EXACT(std::acosh(x)), BOUND(of_one_log(r))},
    {"acosh(x)", {1, 3}, EXACT(std::acosh(x)), BOUND(of_one_log(r) + kEpsilon / std::sqrt(x * x - 1))},
    {"atanh(x)", {-0.99999, 0.99999}, EXACT(std::atanh(x)), BOUND(of_one_log(r))},
};

/// Half are spread evenly over the range, and half over the magnitudes in it.
std::vector<float> samples(Range range, size_t count, std::mt19937& random) {
  const auto between = [&](double low, double high) { return low + (high - low) * (random() / 0x1p32); };
  std::vector<float> values(count);
  for (size_t i = 0; i < count; ++i) {
    const double magnitude =
        std::exp(between(std::log(range.low > 0 ? range.low : 1e-12), std::log(range.high)));
    const double value = random() % 2 == 0             ? between(range.low, range.high)
                         : range.low < 0 && i % 2 == 0 ? -magnitude
                                                       : magnitude;
    values[i] = static_cast<float>(std::clamp(value, range.low, range.high));
  }
  return values;
}

class Accuracy : public DeviceTest {
 protected:
  static std::vector<float> evaluate(const Function& function, const char* type, const std::vector<float>& x,
                                     const std::vector<float>& y) {
    const std::string source = fmt::format(R"(enable f16;
      @group(0) @binding(0) var<storage, read_write> out: array<f32>;
      @group(0) @binding(1) var<storage> xs: array<f32>;
      @group(0) @binding(2) var<storage> ys: array<f32>;
      @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3<u32>) {{
        let x = {0}(xs[id.x]);
        let y = {0}(ys[id.x]);
        out[id.x] = f32({1});
      }})",
                                           type, function.call);
    return output_of<float>(source, x.size(), {{"xs", bytes_of(x)}, {"ys", bytes_of(y)}},
                            {static_cast<uint32_t>(x.size() / 64 + 1)});
  }

  /// An f16 function is the f32 one, rounded.
  static void check(const Function& function, const std::vector<float>& x, const std::vector<float>& y,
                    bool in_halves) {
    const std::vector<float> out = evaluate(function, in_halves ? "f16" : "f32", x, y);
    for (size_t i = 0; i < x.size(); ++i) {
      const double exact = function.exact(x[i], y[i]);
      if (in_halves && std::abs(exact) > largest_float(Scalar::F16)) continue;
      const double bound = function.bound(x[i], y[i], exact) + (in_halves ? half_ulp(exact) : 0);
      ASSERT_NEAR(out[i], exact, bound) << fmt::format("{} at {}, {}", function.call, x[i], y[i]);
    }
  }
};
ON_EVERY_DEVICE(Accuracy);

TEST_P(Accuracy, OfF32OverWideRanges) {
  std::mt19937 random(1);
  for (const Function& function : kFunctions) {
    const std::vector<float> x = samples(function.x, 20000, random);
    check(function, x, samples(function.y, x.size(), random), false);
  }
}

TEST_P(Accuracy, OfEveryF16) {
  std::mt19937 random(2);
  for (const Function& function : kFunctions) {
    std::vector<float> x;
    for (uint32_t bits = 0; bits <= 0xFFFF; ++bits) {
      const float value = to_float(Scalar::F16, bits);
      if (value != 0 && value >= function.x.low && value <= function.x.high) x.push_back(value);
    }
    std::vector<float> y = samples(function.y, x.size(), random);
    for (float& value : y)
      value =
          to_float(Scalar::F16, bits_of(Scalar::F16, std::clamp<double>(value, -largest_float(Scalar::F16),
                                                                        largest_float(Scalar::F16))));
    check(function, x, y, true);
  }
}

TEST_P(Accuracy, SmallWholePowersAreExact) {
  const auto wrong = output_of<uint32_t>(R"(
    @group(0) @binding(0) var<storage, read_write> out: array<u32>;
    @compute @workgroup_size(250) fn main(@builtin(global_invocation_id) id: vec3u) {
      let n = id.x + 1;
      let small = i32(n % 200);
      out[id.x] = u32(u32(pow(f32(n), 1)) != n) + u32(u32(pow(f32(n), 2)) != n * n) + u32(pow(f32(n), 0) != 1) +
                  u32(i32(pow(-f32(small), 3)) != -small * small * small);
    })",
                                         1000, {}, {4});
  EXPECT_EQ(wrong, std::vector<uint32_t>(1000));
}

TEST_P(Accuracy, RemaindersDoNotFuse) {
  const std::string source = R"(
    @group(0) @binding(0) var<storage, read_write> out: array<vec3f>;
    @compute @workgroup_size(250) fn main(@builtin(global_invocation_id) id: vec3u) {
      let v = f32(id.x + 1);
      out[id.x] = vec3(v % 0.1, fract(v * 0.1), modf(v * 0.7).fract);
    })";
  const auto found = output_of<float>(source, 4000, {}, {4});
  for (size_t i = 0; i < 1000; ++i) {
    const auto v = static_cast<float>(i + 1);
    ASSERT_EQ(found[4 * i], v - 0.1F * std::trunc(v / 0.1F)) << v;
    ASSERT_EQ(found[4 * i + 1], v * 0.1F - std::floor(v * 0.1F)) << v;
    ASSERT_EQ(found[4 * i + 2], v * 0.7F - std::trunc(v * 0.7F)) << v;
  }
}

}  // namespace
}  // namespace lanework::test
