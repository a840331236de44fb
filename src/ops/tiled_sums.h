// What the tiled kernels of matmul and of the Q4_0 operations share: how they sum.
#pragma once

#include <limits>

#include <vector>

#include "ops/schedule.h"
#include "ops/sums.h"

namespace lanework::ops {

/// Calls `use.template operator()<tiling>()` for one of the tilings.
template <const auto& kTilings, typename Use>
void with_tiling(size_t number, const Use& use) {
  [&]<size_t... kNumbers>(std::index_sequence<kNumbers...>) {
    ((number == kNumbers ? use.template operator()<kTilings[kNumbers]>() : void()), ...);
  }(std::make_index_sequence<kTilings.size()>());
}

/// The tile that a block computes. Blocks go down bands of rows, so that those which run together share most
/// of what they read.
struct TileOfBlock {
  TileOfBlock(const Index& block, const Index& rows, const Index& columns)
      : in_band(block % (kBand * columns)),
        first_row(block / (kBand * columns) * kBand),
        row(first_row + in_band % minimum(rows - first_row, kBand)),
        column(in_band / minimum(rows - first_row, kBand)) {}

  static constexpr int32_t kBand = 16;

  Index in_band;
  Index first_row;
  Index row;
  Index column;
};

/// Sums `count` products over one block's share of the depth. `factors.at(step)` gives a vector of the left
/// tiles and one of the right tiles, in which a tile that all the products share stands once.
template <Tiling kTiling, typename Factors>
class TiledSums {
 public:
  using Sum = Tile<float, kTiling.height, kTiling.width>;
  using Sums = std::vector<Sum>;

  /// The block's place among the splits is its index along axis 1.
  TiledSums(const Factors& factors, size_t count, const Index& depth, bool is_deep)
      : factors_(factors),
        count_(count),
        chain_(is_deep ? kLongestChain / kTiling.depth : 0),
        steps_(tile::parameter<int32_t>("steps")),
        begin_(tile::bid(1) * steps_),
        end_(minimum(begin_ + steps_, cdiv(depth, kTiling.depth))) {}

  Sums sum(Method method) const {
    if (method != Method::Split) return directly();
    // An infinity, a NaN or an overflow spoils the pieces, so then the block starts again without them.
    const Sums scaled =
        sum_over<Sum>(count_, begin_, end_, chain_,
                      [&](const Index& step, const Sums& so_far) { return add_pieces(step, so_far); });
    std::vector<tile::Variable<float, Sum::kShape>> sums(count_, Sum(0));
    tile::Variable is_spoilt = Index(0);
    for (size_t i = 0; i < count_; ++i) {
      sums[i] = scaled[i] * (1 / (kScale * kScale));
      is_spoilt = is_spoilt | max(astype<int32_t>(!(abs(scaled[i]) <= std::numeric_limits<float>::max())));
    }
    when(is_spoilt != 0, [&] {
      const Sums plain = directly();
      for (size_t i = 0; i < count_; ++i) sums[i] = plain[i];
    });
    return {sums.begin(), sums.end()};
  }

 private:
  /// Scaled by this, the last bit of every f32 is within the range of bf16.
  static constexpr float kScale = 0x1p16F;

  Sums directly() const {
    return sum_over<Sum>(count_, begin_, end_, chain_, [&](const Index& step, const Sums& so_far) {
      const auto [left, right] = factors_.at(step);
      Sums sums;
      for (size_t i = 0; i < count_; ++i)
        sums.push_back(mma(left[i % left.size()], right[i % right.size()], so_far[i]));
      return sums;
    });
  }

  /// Each piece has the next 8 of an f32's 24 bits.
  template <typename Factor>
  static std::array<Factor, 3> pieces_of(const Factor& factor) {
    const auto upper_half = [](const Factor& x) {
      return tile::bitcast<float>(tile::bitcast<int32_t>(x) & -0x10000);
    };
    const Factor whole = factor * kScale;
    const Factor high = upper_half(whole);
    const Factor middle = upper_half(whole - high);
    return {rounded(high, Storage::BF16), rounded(middle, Storage::BF16),
            rounded(whole - high - middle, Storage::BF16)};
  }

  /// Tensor cores truncate their sums. So the smallest products come first, and a step's sum is added to the
  /// others in f32. The products must share their right factor.
  Sums add_pieces(const Index& step, const Sums& so_far) const {
    const auto [left, right] = factors_.at(step);
    const auto b = pieces_of(right[0]);
    Sums sums;
    for (size_t i = 0; i < count_; ++i) {
      const auto a = pieces_of(left[i]);
      const Sum smallest = mma(a[1], b[1], mma(a[0], b[2], matmul(a[2], b[0])));
      sums.push_back(so_far[i] + mma(a[0], b[0], mma(a[0], b[1], mma(a[1], b[0], smallest))));
    }
    return sums;
  }

  const Factors& factors_;
  size_t count_;
  uint32_t chain_;
  Index steps_;
  Index begin_;
  Index end_;
};

/// The shape in which a second kernel adds the parts of sums, given as a tensor of parts by elements.
template <uint32_t kParts>
struct PartAdder {
  static constexpr uint32_t kElements = 1024 / kParts;

  /// The block's elements, of the parts of the `which`th sum.
  static Tile<float, 1, kElements> add(const auto& parts, const Index& which) {
    tile::Variable total = Tile<float, 1, kParts, kElements>(0);
    tile::loop(0, cdiv(parts.template extent<1>(), kParts), [&](const Index& group) {
      total += tile::load<1, kParts, kElements>(parts, {which, group, tile::bid(0)});
    });
    return tile::reshape<1, kElements>(tile::sum<1>(total));
  }
};

/// Calls `use` with the PartAdder for a number of splits.
void with_part_adder(uint32_t splits, const auto& use) {
  splits <= 16 ? use(PartAdder<2>()) : use(PartAdder<32>());
}

}  // namespace lanework::ops
