#include <algorithm>
#include <cmath>
#include <iterator>

#include "ops/fixture.h"

namespace lanework::ops {
namespace {

constexpr double kTolerance = 2e-6;
/// On both sides of each length at which the kernel changes.
constexpr std::array<uint64_t, 16> kLengths{1,   3,    9,    32,   33,   64,   200,   512,
                                            513, 1024, 2047, 2052, 4096, 8193, 20000, 40964};

/// Each row over its root mean square, after taking its mean away or not.
Numbers normalised(Numbers x, uint64_t length, bool is_centred, double eps) {
  for (auto row = x.begin(); row != x.end(); row += static_cast<std::ptrdiff_t>(length)) {
    const std::span<double> values(row, length);
    double mean = 0;
    double squares = 0;
    for (const double value : values) mean += is_centred ? value / static_cast<double>(length) : 0;
    for (const double value : values)
      squares += (value - mean) * (value - mean) / static_cast<double>(length);
    for (double& value : values) value = (value - mean) / std::sqrt(squares + eps);
  }
  return x;
}

/// Each weight is for `area` neighbours.
Numbers scaled(Numbers x, const Numbers& weight, const Numbers& bias, uint64_t area = 1, double offset = 0) {
  for (size_t i = 0; i < x.size(); ++i)
    x[i] = x[i] * (weight[i / area % weight.size()] + offset) + bias[i / area % bias.size()];
  return x;
}

class Norms : public OpsTest {};
ON_EVERY_DEVICE(Norms);

TEST_P(Norms, TakeRowsOfAnyLength) {
  for (const uint64_t length : kLengths) {
    SCOPED_TRACE(length);
    const Extents shape{between(1, 2), length < 600 ? between(1, 40) : 1, length};
    const Array x = random(shape, Storage::F32, 3, 2);
    const Array weight = random({length});
    const Array bias = random({length});
    const Array out = blank(shape);
    const Affine affine{weight.tensor, bias.tensor};
    expect_result([&](const Options& options) { layer_norm(x.tensor, out.tensor, affine, 0.01F, options); },
                  out, scaled(normalised(x.read(), length, true, 0.01), weight.read(), bias.read()),
                  kTolerance);
    expect_result([&](const Options& options) { rms_norm(x.tensor, out.tensor, affine, 0.01F, 1, options); },
                  out, scaled(normalised(x.read(), length, false, 0.01), weight.read(), bias.read(), 1, 1),
                  kTolerance);
  }
}

TEST_P(Norms, WorkInPlaceAndInSixteenBits) {
  for (const Storage storage : {Storage::F32, Storage::F16, Storage::BF16}) {
    for (const uint64_t length : {100, 1001, 41000}) {
      SCOPED_TRACE(length);
      const Array x = random({3, length}, storage);
      const Array weight = random({length}, storage == Storage::F16 ? Storage::F32 : storage);
      expect_result(
          [&](const Options& options) {
            layer_norm(x.tensor, x.tensor, {.weight = weight.tensor}, 1e-5F, options);
          },
          x, scaled(normalised(x.read(), length, true, 1e-5), weight.read(), {0}), kTolerance);
    }
  }
}

TEST_P(Norms, KeepTheKernelsOfEachStorageAndLengthApart) {
  for (const Storage storage : {Storage::F32, Storage::F16, Storage::BF16}) {
    for (const uint64_t length : {128, 256, 384, 512}) {
      const Array x = random({2, length}, storage);
      const Numbers expected = normalised(x.read(), length, true, 1e-5);
      layer_norm(x.tensor, x.tensor);
      expect_near(x, expected, kTolerance);
    }
  }
}

TEST_P(Norms, IgnoreTheOffsetOfNoWeight) {
  const Array x = random({2, 9});
  expect_result([&](const Options& options) { rms_norm(x.tensor, x.tensor, {}, 0, 5, options); }, x,
                normalised(x.read(), 9, false, 0), kTolerance);
}

TEST_P(Norms, AreStableUnderALargeMean) {
  const Numbers expected{-0.999995, 0.999995, -0.999995, 0.999995};
  const Array row(device(), {9999, 10001, 9999, 10001}, {4});
  layer_norm(row.tensor, row.tensor);
  expect_near(row, expected, 2e-7);
  const Array group(device(), {4095, 4097, 4095, 4097}, {1, 2, 2});
  group_norm(group.tensor, 1, group.tensor);
  expect_near(group, expected, 2e-7);

  for (const uint64_t length : {1000, 50000, 2000000}) {
    const Array x = random({1, length}, Storage::F32, 1e6 + 300);
    const Numbers exact = normalised(x.read(), length, true, 1e-5);
    layer_norm(x.tensor, x.tensor);
    expect_near(x, exact, 1e-5);
  }
}

TEST_P(Norms, TakeAnyMagnitude) {
  for (const uint64_t length : {20, 300, 3001}) {
    SCOPED_TRACE(length);
    Numbers rows;
    for (const double deviation : {1e19, 1.0, 1e30, 7e37, 1e-20, 1e-30, 1e-42})
      std::ranges::copy(normal(length, deviation / 2, deviation), std::back_inserter(rows));
    const Array x(device(), rows, {1, 7, length});
    const Array out = blank(x.tensor.shape);
    for (const float eps : {0.0F, 1e-5F}) {
      const Numbers centred = normalised(x.read(), length, true, eps);
      layer_norm(x.tensor, out.tensor, {}, eps);
      expect_near(out, centred, kTolerance);
      group_norm(x.tensor, 7, out.tensor, {}, eps);
      expect_near(out, centred, kTolerance);
      rms_norm(x.tensor, out.tensor, {}, eps);
      expect_near(out, normalised(x.read(), length, false, eps), kTolerance);
    }
  }
}

TEST_P(Norms, TakeRowsThatHardlyVary) {
  for (const uint64_t length : {1000, 100003}) {
    for (const float mean : {1e6F + 0.3F, 1e20F / 3, 1e30F / 3, 3e38F}) {
      SCOPED_TRACE(mean);
      // One row is constant, and the last number of the other is one place up.
      Numbers rows(2 * length, mean);
      rows.back() = std::nextafter(mean, HUGE_VALF);
      Numbers steps(2 * length, 0);
      steps.back() = rows.back() - mean;
      const Array x(device(), rows, {2, length});
      expect_result([&](const Options& options) { layer_norm(x.tensor, x.tensor, {}, 1e-12F, options); }, x,
                    normalised(steps, length, true, 1e-12), kTolerance, Judges::OnlyOurs);
    }
  }
}

TEST_P(Norms, KeepAnInfinityInItsRow) {
  const Array x(device(), {1, kInfinity, -1, 1}, {2, 2});
  const Array out = blank({2, 2});
  layer_norm(x.tensor, out.tensor, {}, 0);
  expect_near(out, {kNan, kNan, -1, 1}, 0);
  rms_norm(x.tensor, out.tensor, {}, 0);
  expect_near(out, {0, kNan, -1, 1}, 0);
}

TEST_P(Norms, KeepANanInItsRow) {
  Numbers numbers = normal(70);
  numbers[12] = kNan;
  const Array x(device(), numbers, {1, 7, 10});
  const Array out = blank({1, 7, 10});
  layer_norm(x.tensor, out.tensor);
  expect_near(out, normalised(x.read(), 10, true, 1e-5), kTolerance);
  rms_norm(x.tensor, out.tensor);
  expect_near(out, normalised(x.read(), 10, false, 1e-6), kTolerance);
  group_norm(x.tensor, 7, out.tensor);
  expect_near(out, normalised(x.read(), 10, true, 1e-5), kTolerance);
}

TEST_P(Norms, TakeGroupsOfAnySize) {
  for (const uint64_t area : {1, 4, 49, 100, 1500, 4096, 9001}) {
    SCOPED_TRACE(area);
    const uint64_t groups = between(1, 3);
    const Extents shape{area < 200 ? between(1, 9) : 2, groups * 5, area};
    const Array x = random(shape, area == 100 ? Storage::BF16 : Storage::F32, 1);
    const Array weight = random({shape[1]});
    const Array bias = random({shape[1]});
    const Array out = area == 49 ? x : blank(shape, x.tensor.storage);
    expect_result(
        [&](const Options& options) {
          group_norm(x.tensor, groups, out.tensor, {weight.tensor, bias.tensor}, 1e-5F, options);
        },
        out, scaled(normalised(x.read(), 5 * area, true, 1e-5), weight.read(), bias.read(), area),
        kTolerance);
  }
}

TEST_P(Norms, TakeChannelsOfAnySize) {
  for (const uint64_t area : {1, 2, 4, 49, 256, 257, 3136, 33000}) {
    SCOPED_TRACE(area);
    const uint64_t channels = between(1, area < 10 ? 300 : 4);
    const Extents shape{between(1, 3), channels, area};
    const Array x = random(shape, area == 49 ? Storage::F16 : Storage::F32, 1000);
    const Array mean = random({channels}, Storage::F32, 1000);
    const Array variance = random({channels}, Storage::F32, 2, 0.1);
    const Array weight = random({channels});
    const Array bias = random({channels});
    Numbers expected = x.read();
    const Numbers means = mean.read();
    const Numbers variances = variance.read();
    for (size_t i = 0; i < expected.size(); ++i)
      expected[i] =
          (expected[i] - means[i / area % channels]) / std::sqrt(variances[i / area % channels] + 0.25);
    const Array out = area == 256 ? x : blank(shape, x.tensor.storage);
    expect_result(
        [&](const Options& options) {
          batch_norm(x.tensor, out.tensor, {mean.tensor, variance.tensor}, {weight.tensor, bias.tensor},
                     0.25F, options);
        },
        out, scaled(expected, weight.read(), bias.read(), area), kTolerance);
  }
  const Array x = random({3, 5});
  expect_result([&](const Options& options) { batch_norm(x.tensor, x.tensor, {}, {}, 3, options); }, x,
                scaled(x.read(), {0.5}, {0}), kTolerance);
}

TEST_P(Norms, SplitAVeryLongRowOfAnyMagnitude) {
  const uint64_t length = is("cpu") ? 600001 : 45001;
  for (const double deviation : {1.0, 1e30, 1e-30}) {
    const Array x = random({1, 1, length}, Storage::F32, deviation * 100, deviation);
    const Array weight = random({1});
    const Array out = blank(x.tensor.shape);
    const Numbers centred = normalised(x.read(), length, true, 0);
    layer_norm(x.tensor, out.tensor, {}, 0);
    expect_near(out, centred, kTolerance);
    group_norm(x.tensor, 1, out.tensor, {weight.tensor, weight.tensor}, 0);
    expect_near(out, scaled(centred, weight.read(), weight.read()), kTolerance);
    rms_norm(x.tensor, out.tensor, {}, 0);
    expect_near(out, normalised(x.read(), length, false, 0), kTolerance);
  }
}

TEST_P(Norms, ReadChannelsLastInPlace) {
  for (const std::array<uint64_t, 3> sizes : {std::array<uint64_t, 3>{6, 2, 300},
                                              {40, 4, 270},
                                              {64, 1, 49},
                                              {128, 32, 130},
                                              {3, 3, 1600},
                                              {6, 3, 2},
                                              {10, 5, 7},
                                              {21, 3, 9},
                                              {600, 2, 3}}) {
    const uint64_t channels = sizes[0];
    const uint64_t groups = sizes[1];
    const uint64_t area = sizes[2];
    SCOPED_TRACE(channels);
    const auto with_channels_last = [&](const Numbers& numbers) {
      Numbers moved(numbers.size());
      for (size_t i = 0; i < numbers.size(); ++i)
        moved[i / (channels * area) * channels * area + i % area * channels + i / area % channels] =
            numbers[i];
      return moved;
    };
    Numbers numbers = random({2 * channels * area}, Storage::F32, 1000).read();
    for (double& number : std::span(numbers).first(channels / groups * area)) number *= 0x1p90;
    Array x(device(), with_channels_last(numbers), {2, channels, area});
    Array out = blank(x.tensor.shape);
    const Array weight = random({channels});
    const Array bias = random({channels});
    const Affine affine{weight.tensor, bias.tensor};
    x.tensor.strides = {channels * area, 1, channels};
    expect_refusal([&] { batch_norm(x.tensor, out.tensor); },
                   "batch_norm: 'out' must have its channels last if 'x' has, and only then");
    out.tensor.strides = x.tensor.strides;
    const Numbers standard = normalised(numbers, channels / groups * area, true, 1e-5);
    expect_result(
        [&](const Options& options) { group_norm(x.tensor, groups, out.tensor, affine, 1e-5F, options); },
        out, with_channels_last(scaled(standard, weight.read(), bias.read(), area)), kTolerance,
        Judges::OnlyOurs);
    group_norm(x.tensor, groups, x.tensor);
    expect_result([&](const Options& options) { batch_norm(x.tensor, x.tensor, {}, affine, 0, options); }, x,
                  with_channels_last(scaled(standard, weight.read(), bias.read(), area)), kTolerance);
  }
}

TEST_P(Norms, DoNothingWithEmptyTensors) {
  const Options options{.instead = [](const Launch&) { ADD_FAILURE(); }};
  for (const Extents& shape : {Extents{0, 4, 3}, Extents{2, 4, 0}, Extents{2, 0, 3}}) {
    const Array x = blank(shape);
    layer_norm(x.tensor, x.tensor, {}, 0, options);
    rms_norm(x.tensor, x.tensor, {}, 0, 0, options);
    group_norm(x.tensor, 2, x.tensor, {}, 0, options);
    batch_norm(x.tensor, x.tensor, {}, {}, 0, options);
    sparsemax(x.tensor, x.tensor, 1, options);
  }
}

TEST_P(Norms, NameTheArgumentThatIsWrong) {
  const Array array = random({2, 6});
  const Tensor& x = array.tensor;
  const Array five = random({5});
  const Array half = blank({2, 6}, Storage::F16);
  expect_refusal([&] { layer_norm(x, x, {.bias = five.tensor}); },
                 "layer_norm: 'bias' has the shape [5]; expected [6]");
  expect_refusal([&] { layer_norm(x, five.tensor); }, "layer_norm: 'out' has the shape [5]; expected [2, 6]");
  expect_refusal([&] { layer_norm(x, half.tensor); }, "layer_norm: 'out' must hold the same type as 'x'");
  expect_refusal([&] { rms_norm(x, x, {}, -1); }, "rms_norm: 'eps' is -1; expected 0 or more");
  expect_refusal([&] { rms_norm(x, x, {.weight = Tensor{x.buffer, {6}}}); },
                 "rms_norm: 'out' shares memory with 'weight'");
  expect_refusal([&] { rms_norm({x.buffer, {6, 2}, Storage::F32, {1, 6}}, x); },
                 "rms_norm: 'x' must be contiguous, but its strides are [1, 6]");
  expect_refusal([&] { rms_norm({x.buffer, {3, 6}}, x); },
                 "rms_norm: 'x', of shape [3, 6], needs 72 bytes, but its buffer has 48");
  expect_refusal([&] { rms_norm({x.buffer, {1ULL << 32, 1ULL << 32}}, x); },
                 "rms_norm: 'x', of shape [4294967296, 4294967296], is over the limit of 4 GiB and "
                 "2147418112 elements a tensor; pass it in pieces");
  expect_refusal([&] { group_norm(x, 4, x); },
                 "group_norm: 'groups' is 4, which does not divide the 6 channels of 'x'");
  expect_refusal([&] { batch_norm(five.tensor, five.tensor); },
                 "batch_norm: 'x' has the shape [5]; expected [n, channels, ...]");
  const std::string other = is("cpu") ? "interp" : "cpu";
  expect_refusal(
      [&] { layer_norm(x, x, {.weight = Tensor{{Device(other), 24}, {6}}}); },
      "layer_norm: 'weight' is on the " + other + " device, but 'x' is on the " + GetParam() + " device");
}

}  // namespace
}  // namespace lanework::ops
