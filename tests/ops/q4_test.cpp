#include <cmath>

#include "base/scalar.h"
#include "ops/fixture.h"

namespace lanework::ops {
namespace {

using Blocks = std::vector<std::byte>;

Numbers dequantized(const Blocks& blocks) {
  Numbers weights;
  for (size_t start = 0; start < blocks.size(); start += 18) {
    const auto byte = [&](size_t i) { return std::to_integer<int>(blocks[start + i]); };
    const double scale = to_float(Scalar::F16, byte(0) | byte(1) << 8);
    for (size_t j = 0; j < 32; ++j) weights.push_back(scale * ((byte(2 + j % 16) >> (j / 16 * 4) & 15) - 8));
  }
  return weights;
}

Numbers rounded_to_8_bits(Numbers x) {
  for (auto block = x.begin(); block != x.end(); block += 32) {
    float most = 0;
    for (const double value : std::span(block, 32))
      most = std::max(most, std::abs(static_cast<float>(value)));
    for (double& value : std::span(block, 32))
      value = std::nearbyint(static_cast<float>(value) * (127 / most)) * (most / 127.0);
  }
  return x;
}

Numbers product(const Numbers& x, const Blocks& blocks, uint64_t k) {
  const Numbers weights = dequantized(blocks);
  const uint64_t n = weights.size() / k;
  Numbers y(x.size() / k * n);
  for (size_t i = 0; i < y.size(); ++i) {
    for (size_t j = 0; j < k; ++j) y[i] += x[i / n * k + j] * weights[i % n * k + j];
  }
  return y;
}

class Quantized : public OpsTest {
 protected:
  Blocks blocks(uint64_t count) {
    const Numbers numbers = normal(count, 0, 0.1);
    return quantize_q4_0(std::vector<float>(numbers.begin(), numbers.end()));
  }

  void expect_products(const Array& x, uint64_t n, double tolerance = 2e-6) {
    const uint64_t k = x.tensor.shape.back();
    Extents shape = x.tensor.shape;
    shape.back() = n;
    SCOPED_TRACE(testing::PrintToString(std::array{x.tensor.shape, shape}));
    const std::array both{blocks(n * k), blocks(n * k)};
    const Q4_0 gate(device(), both[0], n, k);
    const Q4_0 up(device(), both[1], n, k);
    const Array out = blank(shape, x.tensor.storage);
    for (const Precision precision : {Precision::Exact, Precision::Int8}) {
      const Numbers activations = precision == Precision::Int8 ? rounded_to_8_bits(x.read()) : x.read();
      Numbers expected = product(activations, both[0], k);
      expect_result(
          [&](const Options& options) { q4_matmul(x.tensor, gate, out.tensor, precision, options); }, out,
          expected, tolerance);
      const Numbers ups = product(activations, both[1], k);
      for (size_t i = 0; i < ups.size(); ++i) expected[i] *= ups[i] / (1 + std::exp(-expected[i]));
      expect_result(
          [&](const Options& options) { swiglu(x.tensor, gate, up, out.tensor, precision, options); }, out,
          expected, 2 * tolerance);
    }
  }
};
ON_EVERY_DEVICE(Quantized);

TEST_P(Quantized, TakeAnyShape) {
  for (int round = 0; round < 10; ++round) {
    const uint64_t k = 32 * between(1, round < 2 ? 150 : 20);
    const Array x = round % 2 == 0 ? random({k}) : random({between(1, 2), between(1, 5), k});
    expect_products(x, between(1, 50));
  }
  expect_products(random({40, 160}), 70);
}

// Tensor cores round each weight to the activations' type.
TEST_P(Quantized, TakeSixteenBitsAndTensorCores) {
  with_each_kind_of_tensor_cores([&] {
    for (const uint64_t tokens : {1, 19}) {
      expect_products(random({tokens, 288}, Storage::F16), 70, 1e-3);
      expect_products(random({tokens, 96}, Storage::BF16), 17, 8e-3);
    }
    expect_products(random({9, 96}), 33);
  });
}

TEST_P(Quantized, TakeWeightsThatF16CannotHold) {
  with_each_kind_of_tensor_cores([&] {
    const Blocks huge = quantize_q4_0(std::vector<float>(32, 0x1p18F));
    const Array x(device(), Numbers(256, 0x1p-14), {8, 32}, Storage::F16);
    const Array out = blank({8, 1}, Storage::F16);
    q4_matmul(x.tensor, Q4_0(device(), huge, 1, 32), out.tensor);
    expect_near(out, Numbers(8, 512), 0);
  });
}

TEST_P(Quantized, TakeMoreTokensThanArePreparedAtOnce) {
  if (is("interp")) GTEST_SKIP() << "it prepares none, and would be slow";
  expect_products(random({70, 4096}), 3);
}

TEST_P(Quantized, KeepANanInItsToken) {
  Numbers numbers = normal(192);
  numbers[70] = kNan;
  expect_products({device(), numbers, {3, 64}}, 5);
}

TEST_P(Quantized, TakeAnInfiniteScale) {
  Blocks block(18, std::byte{0x99});
  block[0] = std::byte{0};
  block[1] = std::byte{0x7C};
  for (const uint64_t tokens : {1, 5}) {
    const Array out = blank({tokens, 1});
    q4_matmul(Array(device(), Numbers(tokens * 32, 1), {tokens, 32}).tensor, Q4_0(device(), block, 1, 32),
              out.tensor);
    expect_near(out, Numbers(tokens, kInfinity), 0);
  }
}

TEST_P(Quantized, TakeEmptyShapes) {
  const Array out = blank({2, 3});
  q4_matmul(blank({2, 0}).tensor, Q4_0(device(), {}, 3, 0), out.tensor);
  expect_near(out, Numbers(6), 0);
  q4_matmul(blank({0, 32}).tensor, Q4_0(device(), blocks(96), 3, 32), blank({0, 3}).tensor);
}

TEST_P(Quantized, NameTheArgumentThatIsWrong) {
  const Q4_0 w(device(), blocks(64), 2, 32);
  const Array x = random({64});
  const Array out = blank({2});
  expect_refusal([&] { Q4_0(device(), blocks(64), 3, 32); },
                 "Q4_0: 'blocks' has 36 bytes, but the shape [3, 32] takes 3 blocks of 18, which is 54");
  expect_refusal([&] { Q4_0(device(), blocks(96), 2, 48); },
                 "Q4_0: 'shape' has rows of 48 weights; expected a multiple of 32");
  expect_refusal([&] { q4_matmul(x.tensor, w, out.tensor); },
                 "q4_matmul: 'x' has the shape [64], but the rows of 'w' have 32 weights");
  expect_refusal([&] { swiglu(x.tensor, w, Q4_0(device(), blocks(64), 1, 64), out.tensor); },
                 "swiglu: 'up' has the shape [1, 64], but 'gate' has [2, 32]");
}

TEST(Quantize, MapsTheExtremeWeightToMinusEight) {
  std::vector<float> weights(32);
  weights[0] = 4;
  weights[1] = -4;  // A level of 16 does not fit.
  weights[17] = 1.25F;
  Numbers expected(32);
  expected[0] = 4;
  expected[1] = -3.5;
  expected[17] = 1;
  EXPECT_EQ(dequantized(quantize_q4_0(weights)), expected);
}

}  // namespace
}  // namespace lanework::ops
