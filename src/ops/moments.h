// The statistics by which the norms scale a row.
#pragma once

#include <limits>

#include "ops/rows.h"

namespace lanework::ops {

/// Scales each row to a mean square of 1, optionally after subtracting its mean. The mean is kept as an
/// estimate plus a correction, since one f32 near a large mean has less precision than the deviations from
/// it.
template <typename PerRow>
struct Moments {
  auto offset(const auto& x) const { return is_centred ? x * prescale - estimate * prescale : x * prescale; }
  auto operator()(const auto& x) const { return (is_centred ? offset(x) - correction : offset(x)) * scale; }

  bool is_centred;
  PerRow estimate;
  PerRow prescale;  ///< A power of two by which x is scaled for the two below.
  PerRow correction;
  PerRow scale;
};

/// The mean of a row's deviations from an estimate, and the mean of their squares.
template <typename PerRow>
struct Deviations {
  PerRow estimate;
  PerRow mean;
  PerRow mean_square;
};

template <typename PerRow>
PerRow finite_or_zero(const PerRow& x) {
  return where(abs(x) <= std::numeric_limits<float>::max(), x, 0);
}

/// `rows` has the `sums` and the `length` of a Rows.
template <typename PerRow>
Deviations<PerRow> deviations_of(const auto& rows, bool is_centred, const PerRow& estimate,
                                 const PerRow& prescale) {
  const Moments<PerRow> so_far{is_centred, estimate, prescale, 0, 0};
  const Tile<float> length = astype<float>(rows.length());
  if (!is_centred) {
    const auto square = [&](const auto& x) { return std::array{so_far.offset(x) * so_far.offset(x)}; };
    return {estimate, 0, rows.template sums<1>(0, square)[0] / length};
  }
  const auto sums = rows.template sums<2>(estimate, [&](const auto& x) {
    const auto difference = so_far.offset(x);
    return std::array{difference, difference * difference};
  });
  return {estimate, sums[0] / length, sums[1] / length};
}

/// Finishes a first measurement. In rare cases a row is measured again: rescaled, if its squares overflow or
/// underflow f32, or with a better estimate, if the first was so far off that the variance suffers
/// cancellation.
template <typename PerRow>
Moments<PerRow> moments_of(const auto& rows, bool is_centred, const Deviations<PerRow>& first) {
  constexpr float kLargestSquare = 0x1p100F;
  constexpr float kPrescaleStep = 0x1p90F;
  constexpr int32_t kMostRounds = 8;
  const Tile<float> eps = tile::parameter<float>("eps");
  Variable estimate = first.estimate;
  Variable prescale = PerRow(1);
  Variable correction = first.mean;
  Variable mean_square = first.mean_square;
  const auto variance_plus_eps = [&] {
    const PerRow variance = mean_square - correction * correction;
    return where(variance < 0, 0, variance) + eps * prescale * prescale;  // `maximum` would drop a NaN.
  };
  tile::loop(0, kMostRounds, [&](const Index&) {
    const PerRow spread = variance_plus_eps();
    const auto is_huge = (mean_square > kLargestSquare) & (prescale >= 1);
    const auto is_off_centre = (correction * correction > 4 * spread) & !is_huge;
    const auto is_tiny = (spread < 1 / kLargestSquare) & (prescale <= 1) & !is_off_centre;
    leave_if(max(astype<int32_t>(is_huge | is_off_centre | is_tiny)) == 0);
    if (is_centred) estimate = where(is_off_centre, estimate + correction / prescale, estimate);
    prescale = prescale * where(is_huge, 1 / kPrescaleStep, where(is_tiny, kPrescaleStep, 1));
    const Deviations<PerRow> again = deviations_of<PerRow>(rows, is_centred, estimate, prescale);
    correction = again.mean;
    mean_square = again.mean_square;
  });
  return {is_centred, estimate, prescale, correction, 1 / sqrt(variance_plus_eps())};
}

/// Measures rows that one block takes whole.
template <typename SomeRows>
auto moments_of(const SomeRows& rows, bool is_centred) {
  using PerRow = typename SomeRows::PerRow;
  const auto mean = [&] {
    return rows.template sums<1>(0, [](const auto& x) { return std::array{x}; })[0] /
           astype<float>(rows.length());
  };
  return moments_of(
      rows, is_centred,
      deviations_of<PerRow>(rows, is_centred, is_centred ? finite_or_zero(mean()) : PerRow(0), 1));
}

/// A tensor of samples by positions by channels, in which a *row* is a sample's group of neighbouring
/// channels.
struct Grouping {
  uint64_t samples = 1;
  uint64_t positions = 1;
  uint64_t channels = 1;
  uint64_t groups = 1;

  Extents shape() const { return {samples, positions, channels}; }
  /// The same memory with several positions side by side, if there are too few channels to fill a tile.
  Grouping folded() const;
};

/// Measures each row with many blocks. Returns the argument `moments`, for `stored_moments`.
tile::Given measure_in_parts(const Call& call, const Tensor& x, const Grouping& grouping, bool is_centred,
                             float eps);

/// Reads what `measure_in_parts` found for these rows.
auto stored_moments(const auto& rows, bool is_centred) {
  const auto stored = tile::input<float, 2>("moments");
  const auto read = [&](int32_t which) {
    return gather(stored, rows * 4 + which, rows < stored.extent<0>());
  };
  return Moments<decltype(read(0))>{is_centred, read(0), read(1), read(2), read(3)};
}

/// A block's part of a Grouping: some steps of `height` positions, by some channels. Its indices along the
/// three axes of the dispatch choose the channels, the positions and the sample.
struct PartShape {
  uint32_t steps;
  uint32_t height;
  uint32_t channels;

  constexpr uint32_t positions() const { return steps * height; }
};

template <PartShape kShape>
auto load_step(const auto& tensor, const Index& step) {
  return tile::load<1, kShape.height, kShape.channels>(tensor, {tile::bid(2), step, tile::bid(0)});
}

template <PartShape kShape>
Index end_of_steps(const auto& tensor) {
  return minimum((tile::bid(1) + 1) * kShape.steps, cdiv(tensor.template extent<1>(), kShape.height));
}

/// Calls `use.template operator()<shape>()`. A GPU holds its part in registers, and a CPU rereads it from its
/// cache.
void with_part_shape(const Call& call, const Grouping& grouping, const auto& use) {
  if (grouping.channels == 1) return use.template operator()<PartShape{1, 4096, 1}>();
  if (grouping.channels <= 16) return use.template operator()<PartShape{1, 256, 16}>();
  if (!call.is_on_cpu()) return use.template operator()<PartShape{1, 64, 64}>();
  if (grouping.channels % 64 != 0) return use.template operator()<PartShape{256, 1, 32}>();
  if (grouping.channels % 128 != 0) return use.template operator()<PartShape{128, 1, 64}>();
  use.template operator()<PartShape{128, 1, 128}>();
}

}  // namespace lanework::ops
