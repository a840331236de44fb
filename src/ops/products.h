// What the tiled kernels of matmul and of the Q4_0 operations share: how they sum, and how they are cut up.
#pragma once

#include <limits>
#include <span>
#include <vector>

#include "lanework/tile.h"
#include "ops/call.h"

namespace lanework::ops {

using tile::Index;
using tile::Tile;

enum class Method : uint8_t {
  Plain,   ///< Multiply-adds in f32.
  Narrow,  ///< The factors fit one 16-bit type, so the tensor cores multiply them exactly.
  Split,   ///< Each factor is the sum of three bf16 pieces, of which the tensor cores multiply six pairs.
};

/// How a product is divided among blocks.
struct Tiling {
  uint32_t height = 0;
  uint32_t width = 0;
  uint32_t depth = 0;
};

/// The sizes of a batch of products, and the bytes that an element of each factor takes in memory.
struct Workload {
  uint64_t batches = 1;
  uint64_t rows = 1;
  uint64_t columns = 1;
  uint64_t depth = 1;
  double left_bytes = 0;
  double right_bytes = 0;
  uint32_t left_factors = 1;  ///< How many are multiplied by the one right factor.
  double left_cycles = 0;     ///< What a multiprocessor takes to decode an element of a left factor.
};

struct Schedule {
  size_t tiling = 0;
  uint32_t splits = 1;   ///< Among how many blocks a sum is divided. Another kernel adds their parts.
  uint32_t steps = 0;    ///< The tiles along the depth, for each of those.
  bool is_deep = false;  ///< Whether a block has so many terms that it adds them in two levels.
};

/// Chooses among the tilings, by an estimate of their times on a GPU.
Schedule choose_schedule(const Device& device, const Workload& work, Method method,
                         std::span<const Tiling> tilings);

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

/// Sums the products of each of `kCount` left factors with one right factor, over one block's share of the
/// depth. `factors.left<depth>(which, step)` and `factors.right<depth>(step)` give their tiles.
template <Tiling kTiling, size_t kCount, typename Factors>
class Products {
 public:
  using Sum = Tile<float, kTiling.height, kTiling.width>;
  using Sums = std::vector<Sum>;

  /// The block's place among the splits is its index along axis 1.
  Products(const Factors& factors, const Index& depth, bool is_deep)
      : factors_(factors),
        is_deep_(is_deep),
        steps_(tile::parameter<int32_t>("steps")),
        begin_(tile::bid(1) * steps_),
        end_(minimum(begin_ + steps_, cdiv(depth, kTiling.depth))) {}

  Sums sum(Method method) const {
    if (method != Method::Split) return directly<kTiling.depth>();
    // An infinity, a NaN or an overflow spoils the pieces, so then the block starts again without them.
    const Sums scaled =
        over<kTiling.depth>([&](const Index& step, const Sums& so_far) { return add_pieces(step, so_far); });
    Variables sums = variables();
    tile::Variable is_spoilt = Index(0);
    for (size_t i = 0; i < kCount; ++i) {
      sums[i] = scaled[i] * (1 / (kScale * kScale));
      is_spoilt = is_spoilt | max(astype<int32_t>(!(abs(scaled[i]) <= std::numeric_limits<float>::max())));
    }
    when(is_spoilt != 0, [&] { assign(sums, directly<32>()); });
    return {sums.begin(), sums.end()};
  }

 private:
  using Variables = std::vector<tile::Variable<float, Sum::kShape>>;

  /// Scaled by this, the last bit of every f32 is within the range of bf16.
  static constexpr float kScale = 0x1p16F;
  /// One long chain of additions would lose its last terms to rounding.
  static constexpr int32_t kLongestChain = 8192;

  static Variables variables() {
    Variables sums;
    sums.reserve(kCount);
    for (size_t i = 0; i < kCount; ++i) sums.emplace_back(0);
    return sums;
  }

  static void assign(Variables& variables, const Sums& values) {
    for (size_t i = 0; i < kCount; ++i) variables[i] = values[i];
  }

  static Sums fold(const Index& begin, const Index& end, const auto& next) {
    Variables sums = variables();
    tile::loop(begin, end,
               [&](const Index& step) { assign(sums, next(step, Sums(sums.begin(), sums.end()))); });
    return {sums.begin(), sums.end()};
  }

  template <uint32_t kDepth>
  Sums over(const auto& next) const {
    const Index begin = begin_ * (kTiling.depth / kDepth);
    const Index end = end_ * (kTiling.depth / kDepth);
    if (!is_deep_) return fold(begin, end, next);
    constexpr int32_t kSteps = kLongestChain / kDepth;
    return fold(0, cdiv(end - begin, kSteps), [&](const Index& chain, const Sums& so_far) {
      const Sums parts = fold(begin + chain * kSteps, minimum(begin + (chain + 1) * kSteps, end), next);
      Sums sums;
      for (size_t i = 0; i < kCount; ++i) sums.push_back(so_far[i] + parts[i]);
      return sums;
    });
  }

  template <uint32_t kMostDepth>
  Sums directly() const {
    constexpr uint32_t kDepth = std::min(kMostDepth, kTiling.depth);
    return over<kDepth>([&](const Index& step, const Sums& so_far) {
      const auto right = factors_.template right<kDepth>(step);
      Sums sums;
      for (size_t i = 0; i < kCount; ++i)
        sums.push_back(mma(factors_.template left<kDepth>(i, step), right, so_far[i]));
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
  /// others in f32.
  Sums add_pieces(const Index& step, const Sums& so_far) const {
    const auto b = pieces_of(factors_.template right<kTiling.depth>(step));
    Sums sums;
    for (size_t i = 0; i < kCount; ++i) {
      const auto a = pieces_of(factors_.template left<kTiling.depth>(i, step));
      const Sum smallest = mma(a[1], b[1], mma(a[0], b[2], matmul(a[2], b[0])));
      sums.push_back(so_far[i] + mma(a[0], b[0], mma(a[0], b[1], mma(a[1], b[0], smallest))));
    }
    return sums;
  }

  const Factors& factors_;
  bool is_deep_;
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
