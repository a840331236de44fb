// Q4_0 products in tiles. On a GPU the weights are the left factor, since only that can go from the registers
// in which it is decoded to the tensor cores. On a CPU they are the right one, whose rows are its vectors.
#include "ops/q4_product.h"
#include "ops/rows.h"

namespace lanework::ops {
namespace {

using tile::iota;
using tile::permute;
using tile::reshape;

// A height counts rows of weights, and a width tokens.
constexpr auto kNarrowTilings = std::to_array<Tiling>({{128, 256, 64},
                                                       {128, 128, 64},
                                                       {128, 64, 128},
                                                       {64, 128, 64},
                                                       {64, 64, 128},
                                                       {64, 32, 128},
                                                       {64, 16, 256},
                                                       {64, 16, 128},
                                                       {64, 8, 256},
                                                       {128, 16, 256}});
constexpr auto kWideTilings = std::to_array<Tiling>(
    {{128, 128, 32}, {64, 128, 32}, {64, 64, 32}, {64, 32, 64}, {64, 16, 64}, {64, 8, 128}});
constexpr auto kCpuTilings =
    std::to_array<Tiling>({{128, 128, 128}, {128, 64, 128}, {128, 32, 128}, {128, 16, 128}, {128, 8, 128}});

constexpr uint32_t kGroupRows = Q4_0::State::kGroupRows;
constexpr uint32_t kBlockWords = Q4_0::State::kBlockWords;

/// Converting an integer is slow, so each nibble is put into the bits of a float in which it is worth 1. That
/// is 2048 as an f32, or 1024 twice as f16s.
constexpr int32_t kExponentOfF32 = 0x45000000;
constexpr int32_t kExponentsOfF16 = 0x64006400;

struct Plan {
  const Q4Product& product;
  Method method;
  Schedule schedule;

  /// To which the weights are rounded.
  Storage storage() const { return method == Method::Narrow ? product.x.storage : Storage::F32; }
  /// Weights in f16 have no range to spare, and need none.
  float headroom() const { return storage() == Storage::F16 ? 1 : kHeadroom; }
};

/// What a block reads. Its place has the tile of tokens as its row, and that of weights as its column.
template <Tiling kTiling>
struct Inputs {
  explicit Inputs(const Plan& plan)
      : storage(plan.storage()),
        are_scales_finite(plan.product.fits_f16()),
        weights(weights_of(plan.product)),
        x(tile::input<float, 2>("x", plan.product.x.storage)),
        y(tile::output<float, 3>("y", plan.schedule.splits > 1 ? Storage::F32 : plan.product.out.storage)),
        place(tile::bid(0), cdiv(x.extent<0>(), kTiling.width), cdiv(y.extent<2>(), kTiling.height)) {}

  static constexpr uint32_t kGroups = kTiling.height / kGroupRows;
  static constexpr uint32_t kBlocks = kTiling.depth / Q4_0::kBlockWeights;

  auto activations(const Index& step) const {
    return tile::load<kTiling.width, kTiling.depth>(x, {place.row, step});
  }
  auto words(size_t which, const Index& step) const {
    return tile::load<kGroups, kBlocks, kBlockWords, kGroupRows>(weights[which].nibbles,
                                                                 {place.column, step, 0, 0});
  }
  auto scales(size_t which, const Index& step) const {
    return reshape<kGroups, kBlocks, 1, kGroupRows>(
        tile::load<kGroups, kBlocks, kGroupRows>(weights[which].scales, {place.column, step, 0}));
  }
  /// `quarter` and `half` say which nibble of each word is wanted.
  auto in_f32(const auto& words, const auto& scale, const auto& quarter, const auto& half) const {
    const auto biased = tile::bitcast<float>((words >> half * 16 << (12 - quarter * 4) & 0xF000) | exponents);
    const auto step_size = scale * (1.0F / kHeadroom);
    // One multiply-add is exact, but for an infinite scale.
    return are_scales_finite ? biased * step_size + step_size * -(2048 + 8)
                             : (biased - (2048 + 8)) * step_size;
  }

  Storage storage;
  bool are_scales_finite;
  std::vector<Weights> weights;
  tile::Tensor<float, 2, false> x;
  tile::Tensor<float, 3, true> y;
  TileOfBlock place;
  /// As a parameter it is in a register, and so one instruction can both mask a nibble and insert it.
  Index exponents = tile::parameter<int32_t>("exponents");
};

template <Tiling kTiling>
struct WeightsByTokens : Inputs<kTiling> {
  static constexpr Tiling kShape = kTiling;
  using Inputs<kTiling>::Inputs;

  Tile<float, kTiling.height, kTiling.depth> decode(size_t which, const Index& step) const {
    constexpr uint32_t kBlocks = Inputs<kTiling>::kBlocks;
    const auto words =
        reshape<kTiling.height * kBlocks, 1, kBlockWords, 1>(permute<0, 3, 1, 2>(this->words(which, step)));
    const auto scale =
        reshape<kTiling.height * kBlocks, 1, 1, 1>(permute<0, 3, 1, 2>(this->scales(which, step)));
    const auto quarter = iota<1, 4, 1, 1>();
    const Storage type = this->storage;
    if (type != Storage::F16)
      return reshape<kTiling.height, kTiling.depth>(
          rounded(this->in_f32(words, scale, quarter, iota<1, 1, 1, 2>()), type));
    const auto levels =
        rounded(unpack((words >> quarter * 4 & 0xF000F) | this->exponents, type) - (1024 + 8), type);
    return reshape<kTiling.height, kTiling.depth>(rounded(levels * scale, type));
  }
  auto at(const Index& step) const {
    std::vector left{decode(0, step)};
    if (this->weights.size() == 2) left.push_back(decode(1, step));
    return std::pair{left, std::vector{permute<1, 0>(this->activations(step))}};
  }
  void put(const Index& part, const auto& values) const {
    const Index tokens = this->x.template extent<0>();
    const Index n = this->y.template extent<2>();
    store(view(this->y, part * tokens * n, {n, tokens}, {1, n}), {this->place.column, this->place.row},
          values);
  }
};

template <Tiling kTiling>
struct TokensByWeights : Inputs<kTiling> {
  static constexpr Tiling kShape{kTiling.width, kTiling.height, kTiling.depth};
  using Inputs<kTiling>::Inputs;

  Tile<float, kTiling.depth, kTiling.height> decode(size_t which, const Index& step) const {
    constexpr uint32_t kBlocks = Inputs<kTiling>::kBlocks;
    const auto words =
        reshape<kBlocks, 1, kBlockWords, kTiling.height>(permute<1, 2, 0, 3>(this->words(which, step)));
    const auto scale = reshape<kBlocks, 1, kTiling.height>(permute<1, 2, 0, 3>(this->scales(which, step)));
    const auto by_words = reshape<kTiling.depth / 2, 1, kTiling.height>(
        tile::broadcast<kBlocks, 4, kBlockWords, kTiling.height>(words));
    const auto by_scales = reshape<kTiling.depth / 2, 1, kTiling.height>(
        tile::broadcast<kBlocks, 4 * kBlockWords, kTiling.height>(scale));
    return reshape<kTiling.depth, kTiling.height>(
        rounded(this->in_f32(by_words, by_scales, iota<kTiling.depth / 2, 1, 1>() >> 2 & 3, iota<1, 2, 1>()),
                this->storage));
  }
  auto at(const Index& step) const {
    std::vector right{decode(0, step)};
    if (this->weights.size() == 2) right.push_back(decode(1, step));
    return std::pair{std::vector{this->activations(step)}, right};
  }
  void put(const Index& part, const auto& values) const {
    store(this->y, {part, this->place.row, this->place.column},
          reshape<1, kTiling.width, kTiling.height>(values));
  }
};

/// If the sums are split, `y` is the tensor of their parts.
template <typename Factors>
void product_kernel(const Plan& plan) {
  const Factors factors(plan);
  const auto sums = TiledSums<Factors::kShape, Factors>(factors, plan.product.matrices(),
                                                        factors.x.template extent<1>(), plan.schedule.is_deep)
                        .sum(plan.method);
  if (plan.schedule.splits == 1) return factors.put(0, q4_result(sums, plan.headroom()));
  for (int32_t i = 0; i < std::ssize(sums); ++i) factors.put(i * tile::num_blocks(1) + tile::bid(1), sums[i]);
}

void add_parts(const Call& call, const Plan& plan, const Buffer& parts) {
  const Q4Product& product = plan.product;
  const uint64_t results = product.tokens * product.gate.n;
  with_part_adder(plan.schedule.splits, [&]<typename Adder>(Adder) {
    const auto body = [&] {
      const auto given = tile::input<float, 3>("parts");
      std::vector sums{Adder::add(given, 0)};
      if (product.up) sums.push_back(Adder::add(given, 1));
      store(tile::output<float, 2>("y", product.out.storage), {0, tile::bid(0)},
            q4_result(sums, plan.headroom()));
    };
    const Compiled& compiled =
        tile_kernel(call.device(), "q4_parts", {Adder::kElements, product.key(), key_of(plan.storage())},
                    std::cref(body));
    call.launch(compiled, {ceil_div(results, Adder::kElements)},
                tile::arguments(compiled.module,
                                {{"parts", parts, {product.matrices(), plan.schedule.splits, results}},
                                 {"y", product.out.buffer, {1, results}}}));
  });
}

template <const auto& kTilings, template <Tiling> typename Factors>
void multiply(const Call& call, const Q4Product& product, Method method) {
  constexpr double kWeightBytes = 1.0 * Q4_0::kBlockBytes / Q4_0::kBlockWeights;
  const uint64_t n = product.gate.n;
  const uint64_t k = product.gate.k;
  const Workload work{1,
                      n,
                      product.tokens,
                      k,
                      kWeightBytes,
                      1.0 * size_of(product.x.storage),
                      product.matrices(),
                      /*is_left_decoded=*/true};
  const Plan plan{product, method, choose_schedule(call, work, method, kTilings)};
  const Schedule& schedule = plan.schedule;
  const bool is_split = schedule.splits > 1;
  const auto body = [&] {
    with_tiling<kTilings>(schedule.tiling, [&]<Tiling kTiling> { product_kernel<Factors<kTiling>>(plan); });
  };
  const Compiled& compiled =
      tile_kernel(call.device(), "q4_matmul",
                  {static_cast<uint32_t>(method), static_cast<uint32_t>(schedule.tiling), schedule.is_deep,
                   is_split, product.key()},
                  std::cref(body));

  const uint64_t parts = is_split ? product.matrices() * schedule.splits : 1;
  const Buffer results =
      is_split ? call.temporary(sizeof(float) * parts * product.tokens * n) : product.out.buffer;
  std::vector<tile::Given> given{{"x", product.x.buffer, {product.tokens, k}},
                                 {"y", results, {parts, product.tokens, n}}};
  given.emplace_back("steps", schedule.steps);
  given.emplace_back("exponents", plan.storage() == Storage::F16 ? kExponentsOfF16 : kExponentOfF32);
  product.give_weights(given);
  const Tiling& tiling = kTilings[schedule.tiling];
  call.launch(compiled,
              {ceil_div(n, tiling.height) * ceil_div(product.tokens, tiling.width), schedule.splits},
              arguments(compiled.module, given));
  if (is_split) add_parts(call, plan, results);
}

}  // namespace

void multiply_in_tiles(const Call& call, const Q4Product& product, Method method) {
  if (call.is_on_cpu()) return multiply<kCpuTilings, TokensByWeights>(call, product, method);
  if (method == Method::Narrow) return multiply<kNarrowTilings, WeightsByTokens>(call, product, method);
  multiply<kWideTilings, WeightsByTokens>(call, product, method);
}

}  // namespace lanework::ops
