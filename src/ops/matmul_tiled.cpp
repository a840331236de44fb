// Matrix products in tiles.
#include "ops/product.h"
#include "ops/tiled_sums.h"

namespace lanework::ops {
namespace {

constexpr auto kNarrowTilings = std::to_array<Tiling>({{128, 256, 64},
                                                       {128, 128, 64},
                                                       {64, 256, 64},
                                                       {64, 128, 64},
                                                       {64, 64, 64},
                                                       {64, 32, 128},
                                                       {64, 16, 128},
                                                       {64, 8, 128},
                                                       {64, 16, 32},
                                                       {32, 64, 128},
                                                       {16, 64, 128},
                                                       {16, 32, 256},
                                                       {32, 32, 32},
                                                       {16, 16, 16}});
constexpr auto kSplitTilings =
    std::to_array<Tiling>({{128, 128, 32}, {64, 128, 32}, {64, 64, 32}, {64, 32, 64}});
constexpr auto kPlainTilings = std::to_array<Tiling>({{128, 128, 32},
                                                      {64, 128, 8},
                                                      {64, 64, 16},
                                                      {32, 128, 32},
                                                      {16, 128, 32},
                                                      {16, 128, 8},
                                                      {16, 64, 16},
                                                      {8, 64, 64},
                                                      {4, 128, 32},
                                                      {128, 16, 32},
                                                      {64, 8, 64},
                                                      {32, 32, 32},
                                                      {16, 16, 16}});
constexpr auto kCpuTilings = std::to_array<Tiling>(
    {{256, 256, 128}, {128, 256, 128}, {256, 128, 128}, {128, 128, 128}, {256, 64, 128}, {256, 32, 128},
     {128, 32, 256},  {128, 16, 256},  {64, 64, 64},    {32, 256, 32},   {16, 256, 32},  {8, 256, 32},
     {32, 32, 32},    {16, 64, 64},    {16, 64, 16},    {8, 64, 16},     {8, 64, 8},     {64, 16, 64},
     {16, 16, 64},    {64, 16, 16},    {16, 16, 16},    {8, 8, 8},       {8, 4, 4}});

template <Tiling kTiling>
struct Factors {
  auto at(const Index& step) const {
    return std::pair{std::vector{tile::load<kTiling.height, kTiling.depth>(a, {place.row, step})},
                     std::vector{tile::load<kTiling.depth, kTiling.width>(b, {step, place.column})}};
  }

  tile::Tensor<float, 2, false> a;
  tile::Tensor<float, 2, false> b;
  TileOfBlock place;
};

/// If the sums are split, `c` has a batch of results for each split.
template <Tiling kTiling>
void product_kernel(const Product& product, Method method, bool is_deep) {
  const ProductInputs in(product);
  const Index rows = cdiv(in.m, kTiling.height);
  const Index columns = cdiv(in.n, kTiling.width);
  const Index batch = tile::bid(2);
  const Factors<kTiling> factors{
      in.a.by_outer(batch, in.m, in.k), in.b.by_inner(batch, in.k, in.n), {tile::bid(0), rows, columns}};
  const auto sums = TiledSums<kTiling, Factors<kTiling>>(factors, 1, in.k, is_deep).sum(method)[0];
  const TileOfBlock& place = factors.place;
  const auto read_bias = [&](const auto& bias) {
    return product.is_transposed
               ? tile::broadcast<kTiling.height, kTiling.width>(
                     tile::reshape<kTiling.height, 1>(tile::load<1, kTiling.height>(bias, {0, place.row})))
               : tile::broadcast<kTiling.height, kTiling.width>(
                     tile::load<1, kTiling.width>(bias, {0, place.column}));
  };
  store(in.c.by_outer(batch * tile::num_blocks(1) + tile::bid(1), in.m, in.n), {place.row, place.column},
        in.finish(sums, read_bias));
}

template <typename Adder>
void adding_kernel(const Product& product) {
  const ProductInputs in(product);
  const auto parts = tile::input<float, 3>("parts");
  const auto number = tile::bid(0) * Adder::kElements + tile::iota<1, Adder::kElements>();
  const auto row = number / in.n;
  const auto column = number % in.n;
  const auto read_bias = [&](const auto& bias) {
    return gather(bias, product.is_transposed ? minimum(row, in.m - 1) : column);
  };
  in.c.scatter(tile::bid(1), row, column, in.finish(Adder::add(parts, tile::bid(1)), read_bias),
               number < parts.extent<2>());
}

void add_parts(const Call& call, const Product& product, const Buffer& parts, uint32_t splits) {
  const uint64_t results = uint64_t{product.m} * product.n;
  with_part_adder(splits, [&]<typename Adder>(Adder) {
    const auto body = [&] { adding_kernel<Adder>(product); };
    const Compiled& compiled =
        tile_kernel(call.device(), "matmul_parts", {Adder::kElements, product.key()}, std::cref(body));
    std::vector<tile::Given> given = product.given();
    given.emplace_back("parts", parts, Extents{product.batches, splits, results});
    call.launch(compiled, {ceil_div(results, Adder::kElements), product.batches},
                arguments(compiled.module, given));
  });
}

template <const auto& kTilings>
void launch(const Call& call, const Product& product, Method method, const Schedule& schedule) {
  const auto body = [&] {
    with_tiling<kTilings>(
        schedule.tiling, [&]<Tiling kTiling> { product_kernel<kTiling>(product, method, schedule.is_deep); });
  };
  const Compiled& compiled =
      tile_kernel(call.device(), "matmul",
                  {static_cast<uint32_t>(method), static_cast<uint32_t>(schedule.tiling), schedule.is_deep,
                   product.key()},
                  std::cref(body));
  std::vector<tile::Given> given = product.given();
  given.emplace_back("steps", schedule.steps);
  const Tiling& tiling = kTilings[schedule.tiling];
  call.launch(compiled,
              {ceil_div(product.m, tiling.height) * ceil_div(product.n, tiling.width), schedule.splits,
               product.batches},
              arguments(compiled.module, given));
}

Workload workload_of(const Product& product) {
  const auto& [batches, m, n, k, a, b, c, epilogue, is_transposed] = product;
  return {.batches = batches,
          .rows = m,
          .columns = n,
          .depth = k,
          .left_bytes = 1.0 * size_of(a.storage),
          .right_bytes = 1.0 * size_of(b.storage),
          .is_left_turned = a.strides.inner != 1,
          .is_right_turned = b.strides.outer != 1,
          .is_result_turned = c.strides.inner != 1};
}

template <const auto& kTilings>
void multiply(const Call& call, Product product, Method method) {
  Schedule schedule = choose_schedule(call, workload_of(product), method, kTilings);
  // On a CPU it may be cheaper to turn the result than a factor, or to have lanes along m. Tensor cores take
  // fewer columns than rows.
  if (call.is_on_cpu() || (method == Method::Narrow && product.m <= 32 && product.m < product.n)) {
    const Schedule other = choose_schedule(call, workload_of(product.transposed()), method, kTilings);
    if (other.cycles < schedule.cycles) std::tie(product, schedule) = std::pair(product.transposed(), other);
  }
  const auto& [batches, m, n, k, a, b, c, epilogue, is_transposed] = product;
  if (schedule.splits == 1) return launch<kTilings>(call, product, method, schedule);
  const Buffer parts = call.temporary(sizeof(float) * schedule.splits * batches * m * n);
  const Epilogue none;
  launch<kTilings>(call, {batches, m, n, k, a, b, {&parts, Storage::F32, {0, m * n, n, 1}}, &none}, method,
                   schedule);
  add_parts(call, product, parts, schedule.splits);
}

}  // namespace

void multiply_in_tiles(const Call& call, const Product& product) {
  // In a short sum, the bits that splitting drops would be a large part of the error.
  constexpr uint32_t kShortestSplit = 128;
  if (call.is_on_cpu()) {
    const bool is_packed = call.device().has_bf16_dots() && product.a.storage == Storage::BF16 &&
                           product.b.storage == Storage::BF16;
    return multiply<kCpuTilings>(call, product, is_packed ? Method::Narrow : Method::Plain);
  }
  const TensorCores cores = call.device().tensor_cores();
  if (cores != TensorCores::None && product.a.storage == product.b.storage && size_of(product.a.storage) == 2)
    return multiply<kNarrowTilings>(call, product, Method::Narrow);
  if (cores == TensorCores::Warpgroup && product.k >= kShortestSplit && std::min(product.m, product.n) > 32)
    return multiply<kSplitTilings>(call, product, Method::Split);
  multiply<kPlainTilings>(call, product, Method::Plain);
}

}  // namespace lanework::ops
