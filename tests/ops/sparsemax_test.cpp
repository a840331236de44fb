#include <algorithm>
#include <cmath>

#include "ops/fixture.h"

namespace lanework::ops {
namespace {

constexpr double kTolerance = 3e-7;

/// By sorting, along an axis whose elements are `step` apart.
Numbers reference(Numbers x, uint64_t length, uint64_t step = 1) {
  for (size_t number = 0; number < x.size() / length; ++number) {
    const auto at = [&](size_t i) -> double& {
      return x[(number / step * length + i) * step + number % step];
    };
    Numbers sorted(length);
    for (size_t i = 0; i < length; ++i) sorted[i] = at(i);
    std::ranges::sort(sorted, std::greater());
    double sum = 0;
    double tau = -1;
    for (size_t i = 0; i < length && sorted[i] - sorted[0] > tau; ++i)
      tau = ((sum += sorted[i] - sorted[0]) - 1) / static_cast<double>(i + 1);
    for (size_t i = 0; i < length; ++i) at(i) = std::max(at(i) - sorted[0] - tau, 0.0);
  }
  return x;
}

class Sparsemax : public OpsTest {
 protected:
  static void expect_rows(const Numbers& rows, uint64_t length, const Numbers& expected) {
    const Array x(device(), rows, {rows.size() / length, length});
    expect_result([&](const Options& options) { sparsemax(x.tensor, x.tensor, -1, options); }, x, expected,
                  kTolerance);
  }
};
ON_EVERY_DEVICE(Sparsemax);

TEST_P(Sparsemax, TakesRowsOfAnyLength) {
  for (const uint64_t length : {1, 2, 32, 33, 300, 1024, 1025, 4100, 12001, 45000}) {
    for (const double deviation : {3.0, 0.01}) {
      SCOPED_TRACE(length);
      const Extents shape{length < 600 ? between(1, 70) : 2, length};
      const Array x = random(shape, Storage::F32, 5, deviation);
      const Array out = blank(shape);
      expect_result([&](const Options& options) { sparsemax(x.tensor, out.tensor, 1, options); }, out,
                    reference(x.read(), length), kTolerance);
    }
  }
}

TEST_P(Sparsemax, TakesAnyAxisAndStorage) {
  for (const Storage storage : {Storage::F32, Storage::F16, Storage::BF16}) {
    const Extents shape{between(2, 5), between(17, 70), between(30, 40)};
    for (const int axis : {0, -2, 2}) {
      const Array x = random(shape, storage, 0, 0.3);
      const Numbers expected = reference(x.read(), shape[(axis + 3) % 3],
                                         axis == 0   ? shape[1] * shape[2]
                                         : axis == 2 ? 1
                                                     : shape[2]);
      expect_result([&](const Options& options) { sparsemax(x.tensor, x.tensor, axis, options); }, x,
                    expected, kTolerance);
    }
  }
  const Array x = random({2, 3});
  expect_refusal([&] { sparsemax(x.tensor, x.tensor, -3); },
                 "sparsemax: 'axis' is -3, but 'x' has the shape [2, 3]");
}

TEST_P(Sparsemax, IsRightWithMasksTiesAndHugeValues) {
  const std::vector<std::array<Numbers, 2>> cases{
      {{{1, 0.5, -kInfinity, -1}, {0.75, 0.25, 0, 0}}},
      {{{1, 0.5, -1e9, -1}, {0.75, 0.25, 0, 0}}},
      {{{7, 7, 7, 7}, {0.25, 0.25, 0.25, 0.25}}},
      {{{2, 1, 1, 1}, {1, 0, 0, 0}}},
      {{{3e38, -3e38, 3e38, 0}, {0.5, 0, 0.5, 0}}},
      {{{-1e30, -1e30, -2e30, -kInfinity}, {0.5, 0.5, 0, 0}}},
      {{{kInfinity, 3e38, kInfinity, 0}, {0.5, 0, 0.5, 0}}},
      {{{-kInfinity, -kInfinity, -kInfinity, -kInfinity}, {0, 0, 0, 0}}},
      {{{0, kNan, -kInfinity, 9}, {kNan, kNan, kNan, kNan}}},
  };
  for (const uint64_t length : {4, 2000}) {
    std::array<Numbers, 2> all;
    for (const auto& [row, result] : cases) {
      all[0].insert(all[0].end(), length - 4, -kInfinity);
      all[0].insert(all[0].end(), row.begin(), row.end());
      all[1].insert(all[1].end(), length - 4, std::isnan(result[0]) ? kNan : 0);
      all[1].insert(all[1].end(), result.begin(), result.end());
    }
    expect_rows(all[0], length, all[1]);
  }
}

TEST_P(Sparsemax, IsExactWhereRoundingMovesTheSupport) {
  constexpr uint64_t kLength = 1 << 17;
  Numbers rows(2 * kLength, 0);
  // Most of this row is above the threshold by less than an f32 can tell.
  for (size_t i = 1; i < kLength; ++i) rows[i] = i % 100 == 0 ? -0.9995F : -0.999F;
  expect_rows(rows, kLength, reference(rows, kLength));
}

}  // namespace
}  // namespace lanework::ops
