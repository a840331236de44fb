// Q4_0 products with several tokens, on a GPU. The weights are the left factor, since only that can go from
// the registers in which it is decoded to the tensor cores. So the sums are rows of weights by tokens.
#include "ops/products.h"
#include "ops/q4_product.h"
#include "ops/rows.h"

namespace lanework::ops {
namespace {

using tile::iota;
using tile::parameter;
using tile::reshape;

constexpr auto kNarrowTilings = std::to_array<Tiling>({{128, 256, 64},
                                                       {128, 128, 64},
                                                       {128, 64, 128},
                                                       {64, 64, 128},
                                                       {64, 32, 128},
                                                       {64, 16, 256},
                                                       {64, 8, 256}});
constexpr auto kWideTilings = std::to_array<Tiling>({{128, 128, 32}, {64, 64, 32}, {64, 16, 64}});

constexpr uint32_t kGroupRows = Q4_0::State::kGroupRows;
constexpr uint32_t kBlockWeights = Q4_0::kBlockWeights;

struct Weights {
  explicit Weights(const std::string& name)
      : nibbles(tile::input<int32_t, 3>(name + "_nibbles")),
        scales(tile::input<float, 3>(name + "_scales", Storage::F16)) {}

  /// Converting an integer is slow, so a nibble is put at bit 12 of the float 2048, where it is worth 1.
  template <uint32_t kRows, uint32_t kDepth>
  Tile<float, kRows, kDepth> decode(const Index& row, const Index& step, const Index& bits_of_2048,
                                    float factor) const {
    constexpr uint32_t kGroups = kRows / kGroupRows;
    constexpr uint32_t kBlocks = kDepth / kBlockWeights;
    const auto by_rows = [&]<uint32_t kCount>(const auto& tensor) {
      const auto loaded = tile::load<kGroups, kBlocks, kGroupRows * kCount>(tensor, {row, step, 0});
      return reshape<kRows * kBlocks, 1, kCount, 1>(
          tile::permute<0, 2, 1, 3>(reshape<kGroups, kBlocks, kGroupRows, kCount>(loaded)));
    };
    const auto words = by_rows.template operator()<4>(nibbles);
    const auto scale = by_rows.template operator()<1>(scales) * factor;
    const auto byte = iota<1, 1, 1, 4>();
    const auto moved = words >> (byte >> 1) * 16 << (12 - (byte & 1) * 8 - iota<1, 2, 1, 1>() * 4);
    return reshape<kRows, kDepth>(tile::bitcast<float>((moved & 0xF000) | bits_of_2048) * scale +
                                  scale * -(2048 + 8));
  }

  tile::Tensor<int32_t, 3, false> nibbles;
  tile::Tensor<float, 3, false> scales;
};

template <Tiling kTiling>
struct Factors {
  template <uint32_t kDepth>
  auto left(size_t which, const Index& step) const {
    return rounded(weights[which].template decode<kTiling.height, kDepth>(place.column, step, bits_of_2048,
                                                                          1 / headroom),
                   storage);
  }
  template <uint32_t kDepth>
  auto right(const Index& step) const {
    return tile::permute<1, 0>(tile::load<kTiling.width, kDepth>(x, {place.row, step}));
  }

  tile::Tensor<float, 2, false> x;
  std::vector<Weights> weights;
  TileOfBlock place;
  Storage storage;  ///< To which the weights are rounded.
  float headroom;
  /// As a parameter it is in a register, and so one instruction can both mask a nibble and insert it.
  Index bits_of_2048 = parameter<int32_t>("bits_of_2048");
};

/// Weights in f16 have no range to spare, and need none.
float headroom_for(const Q4Product& product, Method method) {
  return method == Method::Narrow && product.x.storage == Storage::F16 ? 1 : kHeadroom;
}

/// If the sums are split, `y` is the tensor of their parts.
template <Tiling kTiling, size_t kMatrices>
void product_kernel(const Q4Product& product, Method method, const Schedule& schedule) {
  const bool is_split = schedule.splits > 1;
  const auto x = tile::input<float, 2>("x", product.x.storage);
  const auto y = tile::output<float, 3>("y", is_split ? Storage::F32 : product.out.storage);
  std::vector weights{Weights("gate")};
  if (kMatrices == 2) weights.emplace_back("up");
  const Factors<kTiling> factors{
      x,
      weights,
      {tile::bid(0), cdiv(x.extent<0>(), kTiling.width), cdiv(y.extent<2>(), kTiling.height)},
      method == Method::Narrow ? product.x.storage : Storage::F32,
      headroom_for(product, method)};
  const auto sums =
      Products<kTiling, kMatrices, Factors<kTiling>>(factors, x.extent<1>(), schedule.is_deep).sum(method);
  const auto put = [&](const Index& part, const auto& values) {
    const Index tokens = x.extent<0>();
    const Index n = y.extent<2>();
    store(view(y, part * tokens * n, {n, tokens}, {1, n}), {factors.place.column, factors.place.row}, values);
  };
  if (!is_split) return put(0, q4_result(sums, factors.headroom));
  for (int32_t i = 0; i < int32_t{kMatrices}; ++i) put(i * tile::num_blocks(1) + tile::bid(1), sums[i]);
}

void add_parts(const Call& call, const Q4Product& product, const Buffer& parts, uint32_t splits,
               float headroom) {
  const uint64_t results = product.tokens * product.gate.n;
  with_part_adder(splits, [&]<typename Adder>(Adder) {
    const auto body = [&] {
      const auto given = tile::input<float, 3>("parts");
      std::vector sums{Adder::add(given, 0)};
      if (product.up) sums.push_back(Adder::add(given, 1));
      store(tile::output<float, 2>("y", product.out.storage), {0, tile::bid(0)}, q4_result(sums, headroom));
    };
    const Compiled& compiled = tile_kernel(
        call.device(), "q4_parts",
        {Adder::kElements, key_of(product.out.storage), product.matrices(), headroom == 1}, std::cref(body));
    call.launch(compiled, {ceil_div(results, Adder::kElements)},
                tile::arguments(compiled.module, {{"parts", parts, {product.matrices(), splits, results}},
                                                  {"y", product.out.buffer, {1, results}}}));
  });
}

template <const auto& kTilings>
void multiply(const Call& call, const Q4Product& product, Method method) {
  constexpr double kWeightBytes = 1.0 * Q4_0::kBlockBytes / kBlockWeights;
  constexpr double kCyclesToDecode = 1.0 / 26;
  const uint64_t n = product.gate.n;
  const uint64_t k = product.gate.k;
  const uint32_t matrices = product.matrices();
  // The largest tile's sums fill the registers.
  const std::span tilings = std::span(kTilings).subspan(matrices - 1);
  Schedule schedule = choose_schedule(
      call.device(),
      {1, n, product.tokens, k, kWeightBytes, 1.0 * size_of(product.x.storage), matrices, kCyclesToDecode},
      method, tilings);
  const Tiling& tiling = tilings[schedule.tiling];
  schedule.tiling += matrices - 1;
  const bool is_split = schedule.splits > 1;
  const auto body = [&] {
    with_tiling<kTilings>(schedule.tiling, [&]<Tiling kTiling> {
      product.up ? product_kernel<kTiling, 2>(product, method, schedule)
                 : product_kernel<kTiling, 1>(product, method, schedule);
    });
  };
  const Compiled& compiled =
      tile_kernel(call.device(), "q4_matmul",
                  {static_cast<uint32_t>(method), static_cast<uint32_t>(schedule.tiling), schedule.is_deep,
                   is_split, matrices, key_of(product.x.storage), key_of(product.out.storage)},
                  std::cref(body));

  const uint64_t parts = is_split ? matrices * schedule.splits : 1;
  const Buffer results =
      is_split ? call.temporary(sizeof(float) * parts * product.tokens * n) : product.out.buffer;
  std::vector<tile::Given> given{{"x", product.x.buffer, {product.tokens, k}},
                                 {"y", results, {parts, product.tokens, n}},
                                 {"steps", 1.0 * schedule.steps},
                                 {"bits_of_2048", 1.0 * std::bit_cast<int32_t>(2048.0F)}};
  for (const Q4_0::State* matrix : {&product.gate, product.up}) {
    if (!matrix) continue;
    const std::string name = given.size() == 4 ? "gate" : "up";
    given.emplace_back(name + "_nibbles", matrix->nibbles,
                       Extents{ceil_div(n, kGroupRows), k / kBlockWeights, uint64_t{kGroupRows} * 4});
    given.emplace_back(name + "_scales", matrix->scales,
                       Extents{ceil_div(n, kGroupRows), k / kBlockWeights, kGroupRows});
  }
  call.launch(compiled,
              {ceil_div(n, tiling.height) * ceil_div(product.tokens, tiling.width), schedule.splits},
              arguments(compiled.module, given));
  if (is_split) add_parts(call, product, results, schedule.splits, headroom_for(product, method));
}

}  // namespace

Method method_for(const Call& call, const Q4Product& product) {
  const TensorCores cores = call.device().tensor_cores();
  const Storage storage = product.x.storage;
  const bool fits = storage == Storage::BF16 || (storage == Storage::F16 && product.gate.fits_f16 &&
                                                 (!product.up || product.up->fits_f16));
  if (cores != TensorCores::None && fits && product.out.storage == storage) return Method::Narrow;
  return cores == TensorCores::Warpgroup ? Method::Split : Method::Plain;
}

void multiply_in_tiles(const Call& call, const Q4Product& product) {
  const Method method = method_for(call, product);
  method == Method::Narrow ? multiply<kNarrowTilings>(call, product, method)
                           : multiply<kWideTilings>(call, product, method);
}

}  // namespace lanework::ops
