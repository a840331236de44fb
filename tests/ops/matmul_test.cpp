#include <cmath>
#include <numbers>

#include "ops/fixture.h"

namespace lanework::ops {
namespace {

constexpr double kTolerance = 2e-6;

double activate(double x, Activation activation) {
  switch (activation) {
    case Activation::Relu: return std::max(x, 0.0);
    case Activation::Gelu: return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case Activation::GeluTanh:
      return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
    case Activation::Silu: return x / (1 + std::exp(-x));
    default: return x;
  }
}

/// Where an element of the result's batch starts in a factor, which has strides and as many axes.
uint64_t start_of(const Tensor& factor, const Extents& shape, uint64_t number) {
  uint64_t start = 0;
  for (size_t axis = shape.size() - 2; axis-- > 0; number /= shape[axis])
    start += number % shape[axis] % factor.shape[axis] * factor.strides[axis];
  return start;
}

Numbers reference(const Array& a, const Array& b) {
  const Extents shape = matmul_shape(a.tensor.shape, b.tensor.shape);
  const size_t row = shape.size() - 2;
  const size_t column = row + 1;
  const Numbers left = a.read();
  const Numbers right = b.read();
  Numbers product(size_of(shape));
  for (size_t i = 0; i < product.size(); ++i) {
    const uint64_t batch = i / shape[column] / shape[row];
    const uint64_t in_a =
        start_of(a.tensor, shape, batch) + i / shape[column] % shape[row] * a.tensor.strides[row];
    const uint64_t in_b = start_of(b.tensor, shape, batch) + i % shape[column] * b.tensor.strides[column];
    for (size_t k = 0; k < a.tensor.shape[column]; ++k)
      product[i] += left[in_a + k * a.tensor.strides[column]] * right[in_b + k * b.tensor.strides[row]];
  }
  return product;
}

enum class Order : uint8_t { Plain, Transposed, Padded, Spread };

class Matmul : public OpsTest {
 protected:
  Array factor(const Extents& shape, Order order = Order::Plain, Storage storage = Storage::F32) {
    Extents strides(shape.size());
    uint64_t size = order == Order::Spread ? 2 : 1;
    for (size_t count = 0; count < shape.size(); ++count) {
      const size_t axis = shape.size() - 1 - (order == Order::Transposed && count < 2 ? 1 - count : count);
      strides[axis] = size;
      size *= shape[axis] + (order == Order::Padded ? 4 : 0);
    }
    Array array(device(), normal(size), shape, storage);
    array.tensor.strides = strides;
    return array;
  }

  void expect_product(const Array& a, const Array& b, Storage storage = Storage::F32,
                      Activation activation = Activation::None) {
    const Array out = blank(matmul_shape(a.tensor.shape, b.tensor.shape), storage);
    SCOPED_TRACE(testing::PrintToString(
        std::array{a.tensor.shape, a.tensor.strides, b.tensor.shape, b.tensor.strides}));
    Numbers expected = reference(a, b);
    const Array bias = random({out.tensor.shape.back()}, storage);
    const Epilogue epilogue{activation == Activation::None ? std::nullopt : std::optional(bias.tensor),
                            activation};
    const Numbers biases = bias.read();
    for (size_t i = 0; i < expected.size() && epilogue.bias; ++i)
      expected[i] = activate(expected[i] + biases[i % biases.size()], activation);
    expect_result([&](const Options& options) { matmul(a.tensor, b.tensor, out.tensor, epilogue, options); },
                  out, expected, kTolerance);
  }
};
ON_EVERY_DEVICE(Matmul);

TEST_P(Matmul, TakesRaggedSizesInAnyOrder) {
  for (int round = 0; round < 64; ++round) {
    const auto extent = [&] {
      return between(0, 3) == 0 ? between(1, 5) : round % 2 == 0 ? 4 * between(2, 20) : between(5, 80);
    };
    const Extents sizes{extent(), extent(), extent()};
    const auto order = [&] { return static_cast<Order>(between(0, 3)); };
    const Array a = factor({sizes[0], sizes[1]}, order());
    expect_product(a, factor({sizes[1], sizes[2]}, order()));
  }
}

TEST_P(Matmul, TakesManyTiles) {
  expect_product(factor({24, 132, 12}), factor({24, 12, 136}));
  expect_product(factor({24, 129, 9}, Order::Transposed), factor({24, 9, 131}, Order::Transposed));
}

TEST_P(Matmul, PacksALongProductInBlocks) {
  if (is("interp")) GTEST_SKIP() << "it has no blocks, and would be slow";
  const Array a = factor({2, 40, 30000}, Order::Transposed);
  const Array b = factor({2, 30000, 70});
  const Array out = blank({2, 40, 70});
  matmul(a.tensor, b.tensor, out.tensor);
  expect_near(out, reference(a, b), 2e-5);
}

TEST_P(Matmul, LosesNoTermOfADeepProduct) {
  // Up to 8,192 of these add exactly. In a longer chain each would be rounded the same way.
  const Array term(device(), {2047}, {1});
  const Array one(device(), {1}, {1});
  const auto expect_sums = [&](uint64_t m, uint64_t k, uint64_t n) {
    const Array out = blank({m, n});
    matmul({term.tensor.buffer, {m, k}, Storage::F32, {0, 0}},
           {one.tensor.buffer, {k, n}, Storage::F32, {0, 0}}, out.tensor);
    expect_near(out, Numbers(m * n, 2047.0 * static_cast<double>(k)), 1e-6);
  };
  expect_sums(1, 1000003, 1);
  expect_sums(3, 70001, 3);
  if (is("interp")) return;  // It would take minutes.
  expect_sums(5, 70001, 5);
  expect_sums(5, 1 << 22, 6);
}

TEST_P(Matmul, BroadcastsOnBothSides) {
  const Array a(device(), {2, 3}, {2, 1, 1, 1});
  const Array b(device(), {10, 100, 1000}, {1, 3, 1, 1});
  const Array out = blank({2, 3, 1, 1});
  matmul(a.tensor, b.tensor, out.tensor);
  expect_near(out, {20, 200, 2000, 30, 300, 3000}, 0);

  for (int round = 0; round < 24; ++round) {
    const uint64_t k = between(1, 9);
    Extents left{2, 3, 2, between(1, 9), k};
    Extents right{2, 3, 2, k, between(1, 9)};
    for (size_t axis = 0; axis < 3; ++axis) {
      for (Extents* shape : {&left, &right}) (*shape)[axis] = between(0, 1) == 0 ? 1 : (*shape)[axis];
    }
    const Array first = factor(left, round % 2 == 0 ? Order::Plain : Order::Padded);
    expect_product(first, factor(right));
  }
}

TEST_P(Matmul, TakesVectors) {
  const Array row = factor({1, 300});
  const Array column = factor({300, 1});
  const Array wide = factor({300, 70});
  const Array tall = factor({70, 300});
  const auto expect = [&](const Tensor& a, const Tensor& b, const Extents& shape, const Numbers& expected) {
    const Array out = blank(shape);
    expect_result([&](const Options& options) { matmul(a, b, out.tensor, {}, options); }, out, expected,
                  kTolerance);
  };
  expect({row.tensor.buffer, {300}}, wide.tensor, {70}, reference(row, wide));
  expect(tall.tensor, {column.tensor.buffer, {300}}, {70}, reference(tall, column));
  expect({tall.tensor.buffer, {7, 10, 300}}, {column.tensor.buffer, {300}}, {7, 10}, reference(tall, column));
  expect({row.tensor.buffer, {300}}, {column.tensor.buffer, {300}}, {}, reference(row, column));

  const Array widest = factor({11, 4111});
  for (const uint64_t m : {1, 3}) {
    const Array few = factor({m, 11});
    expect(few.tensor, widest.tensor, {m, 4111}, reference(few, widest));
  }
}

TEST_P(Matmul, AddsABiasAndActivates) {
  for (const Activation activation :
       {Activation::Relu, Activation::Gelu, Activation::GeluTanh, Activation::Silu})
    expect_product(factor({20, 4}), factor({4, 37}), Storage::F32, activation);
  expect_product(factor({2, 9}), factor({9, 37}), Storage::F32, Activation::Relu);
  expect_product(factor({37, 9}), factor({9, 3}), Storage::F32, Activation::Relu);
  expect_product(factor({7, 0}), factor({0, 9}), Storage::F32, Activation::Relu);
}

TEST_P(Matmul, AddsTheBiasOfALinearLayerToEachOfAFewRows) {
  for (const uint64_t m : {7, 13, 29})
    expect_product(factor({m, 260}), factor({260, 270}, Order::Transposed), Storage::F32, Activation::Relu);
  expect_product(factor({37, 5000}, Order::Transposed), factor({5000, 6}), Storage::F16, Activation::Relu);
}

TEST_P(Matmul, IgnoresWhatLiesBetweenTheRowsOfAFactor) {
  for (const Storage storage : {Storage::F32, Storage::F16, Storage::BF16}) {
    Numbers memory(size_t{50} * 64, std::numeric_limits<double>::quiet_NaN());
    for (size_t i = 0; i < size_t{21} * 19; ++i) memory[i / 19 * 64 + i % 19] = static_cast<double>(i % 7);
    Array a(device(), memory, {21, 19}, storage);
    Array turned(device(), memory, {19, 21}, storage);
    a.tensor.strides = {64, 1};
    turned.tensor.strides = {1, 64};
    expect_product(a, turned);
    expect_product(turned, a);
  }
}

TEST_P(Matmul, AccumulatesHalvesInF32) {
  for (const uint64_t m : {1, 24, 25}) {
    expect_product(factor({m, 500}, Order::Plain, Storage::F16),
                   factor({500, 36}, Order::Transposed, Storage::F16), Storage::F16);
    expect_product(factor({m, 52}), factor({52, 36}, Order::Plain, Storage::F16));
  }
}

TEST_P(Matmul, TakesSixteenBitsOnEachKindOfTensorCores) {
  with_each_kind_of_tensor_cores([&] {
    for (const Storage storage : {Storage::F16, Storage::BF16}) {
      expect_product(factor({70, 136}, Order::Plain, storage), factor({136, 72}, Order::Transposed, storage),
                     storage, Activation::Gelu);
      expect_product(factor({3, 5, 33}, Order::Transposed, storage),
                     factor({1, 33, 21}, Order::Padded, storage));
    }
    expect_product(factor({40, 130}, Order::Plain, Storage::BF16),
                   factor({130, 36}, Order::Plain, Storage::F16));
  });
}

TEST_P(Matmul, SplitsALongSumAndGivesTheSameBitsEachTime) {
  const Array a = factor({2, 9, 20000}, Order::Transposed);
  const Array b = factor({1, 20000, 10});
  const Array first = blank({2, 9, 10});
  const Array second = blank({2, 9, 10});
  matmul(a.tensor, b.tensor, first.tensor);
  matmul(a.tensor, b.tensor, second.tensor);
  expect_near(first, reference(a, b), 2e-5);
  EXPECT_EQ(first.read(), second.read());
}

TEST_P(Matmul, KeepsEveryScaleOfF32) {
  with_each_kind_of_tensor_cores([&] {
    for (const auto& [left, right] : {std::pair{1e-41, 1e38}, {1e37, 1e-37}, {1e15, 1e15}, {1.0, 1.0}}) {
      Numbers numbers = normal(5120, 0, left / 4);
      if (left == 1) numbers[300] = kInfinity;
      Array a(device(), numbers, {40, 128});
      Array b(device(), normal(4608, 0, right / 4), {128, 36});
      a.tensor.strides = {128, 1};
      b.tensor.strides = {36, 1};
      const Array out = blank({40, 36});
      const Numbers expected = reference(a, b);
      expect_result([&](const Options& options) { matmul(a.tensor, b.tensor, out.tensor, {}, options); }, out,
                    expected, kTolerance * std::min(left * right, 1.0), Judges::OnlyOurs);
    }
  });
}

TEST_P(Matmul, KeepsTheSubnormalsOfBf16) {
  const Array a(device(), Numbers(1024, 0x1p-130), {32, 32}, Storage::BF16);
  const Array b(device(), Numbers(1024, 0x1p125), {32, 32}, Storage::BF16);
  const Array out = blank({32, 32});
  matmul(a.tensor, b.tensor, out.tensor);
  expect_near(out, Numbers(1024, 1), 0);
}

TEST_P(Matmul, KeepsANanInItsRow) {
  Numbers numbers = normal(77);
  numbers[21] = kNan;
  Array a(device(), numbers, {11, 7});
  a.tensor.strides = {7, 1};
  expect_product(a, factor({7, 19}));
}

TEST_P(Matmul, NamesTheArgumentThatIsWrong) {
  const Array square = random({3, 3});
  const Tensor whole{square.tensor.buffer, {3, 3}, Storage::I32};
  const Array out = blank({3, 3});
  expect_refusal([] { matmul_shape({2, 3}, {4, 2}); },
                 "matmul: 'a' has the shape [2, 3] and 'b' has [4, 2], but the rows of 'a' must be as long "
                 "as the columns of 'b'");
  expect_refusal(
      [] { matmul_shape({2, 1, 1}, {3, 1, 1}); },
      "matmul: 'a' has the shape [2, 1, 1] and 'b' has [3, 1, 1], but their leading axes must broadcast");
  expect_refusal([&] { matmul(square.tensor, out.tensor, out.tensor); },
                 "matmul: 'out' shares memory with 'b'");
  expect_refusal([&] { matmul(square.tensor, whole, out.tensor); },
                 "matmul: 'b' holds i32; expected f32, f16 or bf16");
  expect_product(factor({0, 3, 3}), factor({1, 3, 3}));
}

}  // namespace
}  // namespace lanework::ops
