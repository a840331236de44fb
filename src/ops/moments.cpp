// Measures rows that are too few to fill the device, or whose elements are not consecutive. One kernel
// measures parts of each channel, and another combines them as in the method of Chan, Golub and LeVeque.
#include "ops/moments.h"

#include "ops/tiled_sums.h"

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
    return sum_over<Step>(count, bid(1) * kShape.steps, end_of_steps<kShape>(x), 0,
                          [&](const Index& step, const Steps& so_far) {
                            Steps next;
                            for (const Step& term : terms(load_step<kShape>(x, step)))
                              next.push_back(so_far[next.size()] + term);
                            return next;
                          });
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

/// The block's group of the channels of a matrix of places by channels, as one row.
class Group {
 public:
  static constexpr uint32_t kWidth = 256;
  using Part = Tile<float, 1, kWidth>;

  Group(const Index& places, const Index& channels)
      : channels_(channels),
        width_(channels / tile::num_blocks(0)),
        first_(bid(1) * places * channels + bid(0) * width_),
        length_(places * width_) {}

  Index length() const { return length_; }

  /// The sums of what `terms(offsets, places, mask)` gives.
  std::vector<Tile<float, 1, 1>> add(size_t count, const auto& terms) const {
    constexpr uint32_t kChain = 1024;
    std::vector<Tile<float, 1, 1>> totals;
    for (const Part& part :
         sum_over<Part>(count, 0, cdiv(length_, kWidth), kChain,
                        [&](const Index& step, const std::vector<Part>& so_far) {
                          const auto number = step * kWidth + iota<1, kWidth>();
                          const auto place = number / width_;
                          std::vector<Part> next;
                          for (const Part& term :
                               terms(first_ + place * channels_ + number % width_, place, number < length_))
                            next.push_back(so_far[next.size()] + term);
                          return next;
                        }))
      totals.push_back(tile::sum<1>(part));
    return totals;
  }

 private:
  Index channels_;
  Index width_;
  Index first_;
  Index length_;
};

/// A row of `x`, for the rare case that it must be measured again.
struct WholeRow : Group {
  explicit WholeRow(const tile::Tensor<float, 3, false>& tensor)
      : Group(tensor.extent<1>(), tensor.extent<2>()), x(tensor) {}

  template <size_t kCount>
  auto sums(const auto& fill, const auto& terms) const {
    return add(kCount, [&](const auto& offsets, const auto&, const auto& mask) {
      return terms(gather(x, offsets, mask, fill));
    });
  }

  tile::Tensor<float, 3, false> x;
};

void combining_kernel(Storage storage, bool is_centred, int32_t part_positions) {
  using PerRow = Tile<float, 1, 1>;
  const WholeRow row(tile::input<float, 3>("x", storage));
  const auto parts = tile::input<float, 4>("parts");
  const Group group(parts.extent<2>(), parts.extent<3>());
  const Index plane = parts.extent<1>() * parts.extent<2>() * parts.extent<3>();
  const Tile<float> length = astype<float>(row.length());
  const auto count_of = [&](const auto& part, const auto& mask) {
    return where(mask, astype<float>(minimum(row.x.extent<1>() - part * part_positions, part_positions)), 0);
  };
  const PerRow estimate =
      finite_or_zero(group.add(1, [&](const auto& offsets, const auto& part, const auto& mask) {
        return std::array{gather(parts, offsets, mask) * (count_of(part, mask) / length)};
      })[0]);
  const auto sums = group.add(2, [&](const auto& offsets, const auto& part, const auto& mask) {
    const auto shift = gather(parts, offsets, mask, estimate) - estimate;
    const auto own = gather(parts, offsets + plane, mask);
    const auto moved = own + count_of(part, mask) * shift;
    return std::array{moved, gather(parts, offsets + 2 * plane, mask) + shift * (own + moved)};
  });
  // An overflow may have left a NaN. If that is the row's own, measuring again finds it again.
  const PerRow mean_square =
      where(sums[1] == sums[1], sums[1] / length,
            std::numeric_limits<float>::infinity());  // NOLINT(misc-redundant-expression)
  const Moments<PerRow> moments =
      moments_of(row, is_centred, Deviations<PerRow>{estimate, sums[0] / length, mean_square});
  const auto stored = tile::output<float, 2>("moments");
  for (int32_t i = 0;
       const PerRow& value : {moments.estimate, moments.prescale, moments.correction, moments.scale})
    store(stored, {bid(1) * tile::num_blocks(0) + bid(0), i++}, value);
}

}  // namespace

tile::Given measure_in_parts(const Call& call, const Tensor& x, const Grouping& grouping, bool is_centred,
                             float eps) {
  const auto samples = static_cast<uint32_t>(grouping.samples);
  const uint64_t rows = samples * grouping.groups;
  const tile::Given input("x", x.buffer, {samples, grouping.positions, grouping.channels});
  tile::Given moments("moments", call.temporary(4 * sizeof(float) * rows, Call::Scratch::Prepared),
                      {rows, 4});
  with_part_shape(call, grouping, [&]<PartShape kShape> {
    const uint32_t count = ceil_div(grouping.positions, kShape.positions());
    const Extents shape{3, samples, count, grouping.channels};
    const tile::Given parts("parts", call.temporary(sizeof(float) * product_of(shape)), shape);
    const std::initializer_list<uint32_t> variant{kShape.channels, key_of(x.storage), is_centred};
    const Compiled& first = tile_kernel(call.device(), "measure_parts", variant,
                                        [&] { parts_kernel<kShape>(x.storage, is_centred); });
    call.launch(first, {ceil_div(grouping.channels, kShape.channels), count, samples},
                tile::arguments(first.module, {input, parts}));
    const Compiled& second = tile_kernel(call.device(), "combine_parts", variant, [&] {
      combining_kernel(x.storage, is_centred, kShape.positions());
    });
    call.launch(second, {static_cast<uint32_t>(grouping.groups), samples},
                tile::arguments(second.module, {input, parts, moments, {"eps", eps}}));
  });
  return moments;
}

}  // namespace lanework::ops
