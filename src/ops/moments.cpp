// Measures rows that are too few to fill the device, or whose elements are not consecutive. One kernel
// measures parts of each channel, and another combines them as in the method of Chan, Golub and LeVeque.
#include "ops/moments.h"

#include "ops/groups.h"

namespace lanework::ops {
namespace {

using tile::bid;
using tile::iota;

/// `parts` has an estimate of each part's mean, the sum of the deviations from that, and the sum of their
/// squares.
template <PartShape kShape>
void parts_kernel(Storage storage, bool is_centred) {
  using Step = Tile<float, 1, kShape.height, kShape.channels>;
  using Steps = std::vector<Step>;
  using PerPart = Tile<float, 1, 1, kShape.channels>;
  const auto x = tile::input<float, 3>("x", storage);
  const auto parts = tile::output<float, 4>("parts");
  const std::optional<Step> held =
      kShape.steps == 1 ? std::optional(load_step<kShape>(x, bid(1))) : std::nullopt;
  const auto sums_of = [&](size_t count, const auto& terms) {
    if (held) return terms(*held);
    return add_over<Step>(count, bid(1) * kShape.steps, end_of_steps<kShape>(x), 0,
                          [&](const Index& step) { return terms(load_step<kShape>(x, step)); });
  };
  const Index count = minimum(x.extent<1>() - bid(1) * kShape.positions(), kShape.positions());
  const auto mean = [&] {
    return tile::sum<1>(sums_of(1, [](const Step& values) { return Steps{values}; })[0]) /
           astype<float>(count);
  };
  const PerPart estimate = is_centred ? finite_or_zero(mean()) : PerPart(0);
  const Steps sums = sums_of(2, [&](const Step& values) {
    const Step deviations = is_centred && held
                                ? where(iota<1, kShape.height, 1>() < count, values - estimate, 0)
                                : values - estimate;
    return Steps{deviations, deviations * deviations};
  });
  const std::array<PerPart, 3> results{estimate, is_centred ? tile::sum<1>(sums[0]) : PerPart(0),
                                       tile::sum<1>(sums[1])};
  for (int32_t i = 0; i < 3; ++i)
    store(parts, {i, bid(2), bid(1), bid(0)}, tile::reshape<1, 1, 1, kShape.channels>(results[i]));
}

/// Each `fold` consecutive parts have the same count of positions, which is `part_positions` but for the
/// last.
void combining_kernel(Storage storage, bool is_centred, int32_t part_positions) {
  constexpr uint32_t kWidth = 128;
  using PerRow = Tile<float, 1, 1>;
  const auto x = tile::input<float, 3>("x", storage);
  const auto parts = tile::input<float, 4>("parts");
  const Index groups = tile::parameter<int32_t>("groups");
  const Index fold = tile::parameter<int32_t>("fold");
  const GroupsOf<1, kWidth, std::remove_const_t<decltype(x)>> row(x, groups, /*is_held=*/false);
  const Groups<1, kWidth> group(parts.extent<1>(), parts.extent<2>(), parts.extent<3>(), groups);
  const Index plane = parts.extent<1>() * parts.extent<2>() * parts.extent<3>();
  const Tile<float> length = astype<float>(row.length());
  const auto count_of = [&](const auto& some) {
    return where(
        some.mask,
        astype<float>(minimum(x.extent<1>() / fold - some.place / fold * part_positions, part_positions)), 0);
  };
  const PerRow estimate = finite_or_zero(group.add(1, [&](const auto& some) {
    return std::array{gather(parts, some.offset, some.mask) * (count_of(some) / length)};
  })[0]);
  const auto sums = group.add(2, [&](const auto& some) {
    const auto shift = gather(parts, some.offset, some.mask, estimate) - estimate;
    const auto own = gather(parts, some.offset + plane, some.mask);
    const auto moved = own + count_of(some) * shift;
    return std::array{moved, gather(parts, some.offset + 2 * plane, some.mask) + shift * (own + moved)};
  });
  // An overflow may have left a NaN, which `minimum` makes an infinity. If the NaN is the row's own,
  // measuring again finds it again.
  const PerRow mean_square = minimum(sums[1] / length, std::numeric_limits<float>::infinity());
  const Moments<PerRow> moments =
      moments_of(row, is_centred, Deviations<PerRow>{estimate, sums[0] / length, mean_square});
  const auto stored = tile::output<float, 2>("moments");
  for (int32_t i = 0;
       const PerRow& value : {moments.estimate, moments.prescale, moments.correction, moments.scale})
    store(stored, {bid(0), i++}, value);
}

}  // namespace

Grouping Grouping::folded() const {
  constexpr uint64_t kWideEnough = 32;
  Grouping wider = *this;
  while (channels > 1 && channels < kWideEnough && wider.channels % kWideEnough != 0 &&
         wider.positions % 2 == 0) {
    wider.positions /= 2;
    wider.channels *= 2;
  }
  return wider;
}

tile::Given measure_in_parts(const Call& call, const Tensor& x, const Grouping& grouping, bool is_centred,
                             float eps) {
  const Grouping wide = grouping.folded();
  const uint64_t fold = wide.channels / grouping.channels;
  const auto samples = static_cast<uint32_t>(grouping.samples);
  const auto rows = static_cast<uint32_t>(samples * grouping.groups);
  tile::Given moments("moments", call.temporary(4 * sizeof(float) * rows, Call::Scratch::Prepared),
                      {rows, 4});
  with_part_shape(call, wide, [&]<PartShape kShape> {
    const uint32_t count = ceil_div(wide.positions, kShape.positions());
    const Buffer parts = call.temporary(3 * sizeof(float) * samples * count * wide.channels);
    const std::initializer_list<uint32_t> variant{kShape.channels, key_of(x.storage), is_centred};
    const Compiled& first = tile_kernel(call.device(), "measure_parts", variant,
                                        [&] { parts_kernel<kShape>(x.storage, is_centred); });
    call.launch(first, {ceil_div(wide.channels, kShape.channels), count, samples},
                tile::arguments(first.module, {{"x", x.buffer, wide.shape()},
                                               {"parts", parts, {3, samples, count, wide.channels}}}));
    const Compiled& second = tile_kernel(call.device(), "combine_parts", variant, [&] {
      combining_kernel(x.storage, is_centred, kShape.positions());
    });
    call.launch(
        second, {rows},
        tile::arguments(second.module, {{"x", x.buffer, grouping.shape()},
                                        {"parts", parts, {3, samples, count * fold, grouping.channels}},
                                        moments,
                                        {"groups", static_cast<double>(grouping.groups)},
                                        {"fold", static_cast<double>(fold)},
                                        {"eps", eps}}));
  });
  return moments;
}

}  // namespace lanework::ops
