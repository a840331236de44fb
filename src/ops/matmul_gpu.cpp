// Matrix products on a GPU, in tiles.
#include "ops/activations.h"
#include "ops/product.h"
#include "ops/products.h"
#include "ops/rows.h"

namespace lanework::ops {
namespace {

using tile::parameter;

constexpr auto kNarrowTilings = std::to_array<Tiling>({{128, 256, 64},
                                                       {128, 128, 64},
                                                       {64, 128, 64},
                                                       {64, 64, 64},
                                                       {64, 32, 128},
                                                       {64, 16, 128},
                                                       {32, 64, 128},
                                                       {16, 64, 128},
                                                       {16, 32, 256},
                                                       {32, 32, 32},
                                                       {16, 16, 16}});
constexpr auto kSplitTilings =
    std::to_array<Tiling>({{128, 128, 32}, {64, 128, 32}, {64, 64, 32}, {64, 32, 64}});
constexpr auto kPlainTilings = std::to_array<Tiling>(
    {{128, 128, 32}, {64, 64, 32}, {32, 128, 32}, {16, 128, 32}, {128, 16, 32}, {32, 32, 32}, {16, 16, 16}});

/// The parameters that say where a batch of matrices is, for one of `a`, `b` and `c`.
struct Place {
  explicit Place(const std::string& name)
      : first(parameter<int32_t>(name + "_first")),
        batch(parameter<int32_t>(name + "_batch")),
        outer(parameter<int32_t>(name + "_outer")),
        inner(parameter<int32_t>(name + "_inner")) {}

  Index start(const Index& number) const { return first + number * batch; }

  Index first, batch, outer, inner;
};

void give(std::vector<tile::Given>& given, const std::string& name, const Buffer& buffer, Storage storage,
          const Strides& strides) {
  given.emplace_back(name, buffer, Extents{buffer.size() / size_of(storage)});
  given.emplace_back(name + "_first", strides.first);
  given.emplace_back(name + "_batch", strides.batch);
  given.emplace_back(name + "_outer", strides.outer);
  given.emplace_back(name + "_inner", strides.inner);
}

/// Adds the bias, which `read` takes from its tensor, and activates.
template <typename Floats>
Floats finish(const Floats& sums, const Epilogue& epilogue, const auto& read) {
  const auto bias = input_if("bias", epilogue.bias);
  return activate(bias ? sums + read(*bias) : sums, epilogue.activation);
}

template <Tiling kTiling>
struct Factors {
  template <uint32_t kDepth>
  auto left(size_t /*which*/, const Index& step) const {
    return tile::load<kTiling.height, kDepth>(a, {place.row, step});
  }
  template <uint32_t kDepth>
  auto right(const Index& step) const {
    return tile::load<kDepth, kTiling.width>(b, {step, place.column});
  }

  tile::Tensor<float, 2, false> a;
  tile::Tensor<float, 2, false> b;
  TileOfBlock place;
};

/// If the sums are split, `c` is the tensor of their parts, and the epilogue is empty.
template <Tiling kTiling>
void product_kernel(const Product& product, Method method, Storage result, const Epilogue& epilogue,
                    bool is_deep) {
  const Index m = parameter<int32_t>("m");
  const Index n = parameter<int32_t>("n");
  const Index k = parameter<int32_t>("k");
  const Index rows = cdiv(m, kTiling.height);
  const Index columns = cdiv(n, kTiling.width);
  const Index batch = tile::bid(0) / (rows * columns);
  const Place a("a");
  const Place b("b");
  const Place c("c");
  const Factors<kTiling> factors{
      view(tile::input<float, 1>("a", product.a.storage()), a.start(batch), {m, k}, {a.outer, a.inner}),
      view(tile::input<float, 1>("b", product.b.storage()), b.start(batch), {k, n}, {b.inner, b.outer}),
      {tile::bid(0) % (rows * columns), rows, columns}};
  const auto sums = Products<kTiling, 1, Factors<kTiling>>(factors, k, is_deep).sum(method)[0];
  const Index start = c.start(batch) + tile::bid(1) * (tile::num_blocks(0) / (rows * columns) * m * n);
  store(view(tile::output<float, 1>("c", result), start, {m, n}, {c.outer, c.inner}),
        {factors.place.row, factors.place.column}, finish(sums, epilogue, [&](const auto& bias) {
          return tile::load<1, kTiling.width>(bias, {0, factors.place.column});
        }));
}

template <typename Adder>
void finishing_kernel(const Product& product) {
  const auto parts = tile::input<float, 3>("parts");
  const Index m = parameter<int32_t>("m");
  const Index n = parameter<int32_t>("n");
  const Place c("c");
  const auto number = tile::bid(0) * Adder::kElements + tile::iota<1, Adder::kElements>();
  const auto column = number % n;
  scatter(
      tile::output<float, 1>("c", product.c.storage()),
      c.first + number / (m * n) * c.batch + number / n % m * c.outer + column * c.inner,
      finish(Adder::add(parts, 0), *product.epilogue, [&](const auto& bias) { return gather(bias, column); }),
      number < parts.extent<2>());
}

std::vector<tile::Given> given_for_results(const Product& product, const Buffer& buffer, Storage storage,
                                           const Strides& strides, const Epilogue& epilogue) {
  std::vector<tile::Given> given;
  given.reserve(20);
  give(given, "c", buffer, storage, strides);
  give_if(given, "bias", epilogue.bias);
  given.emplace_back("m", product.m);
  given.emplace_back("n", product.n);
  return given;
}

void add_parts(const Call& call, const Product& product, const Buffer& parts, uint32_t splits) {
  const Epilogue& epilogue = *product.epilogue;
  const uint64_t results = uint64_t{product.batches} * product.m * product.n;
  with_part_adder(splits, [&]<typename Adder>(Adder) {
    const auto body = [&] { finishing_kernel<Adder>(product); };
    const Compiled& compiled =
        tile_kernel(call.device(), "matmul_parts",
                    {Adder::kElements, key_of(product.c.storage()), key_of(epilogue.bias),
                     static_cast<uint32_t>(epilogue.activation)},
                    std::cref(body));
    std::vector<tile::Given> given =
        given_for_results(product, product.c.buffer(), product.c.storage(), product.c.strides, epilogue);
    given.emplace_back("parts", parts, Extents{1, splits, results});
    call.launch(compiled, {ceil_div(results, Adder::kElements)}, arguments(compiled.module, given));
  });
}

template <const auto& kTilings>
void multiply(const Call& call, const Product& product, Method method) {
  const auto& [batches, m, n, k, a, b, c, final_epilogue] = product;
  const Schedule schedule = choose_schedule(
      call.device(), {batches, m, n, k, 1.0 * size_of(a.storage()), 1.0 * size_of(b.storage())}, method,
      kTilings);
  const bool is_split = schedule.splits > 1;
  const Epilogue none;
  const Epilogue& epilogue = is_split ? none : *final_epilogue;
  const Storage storage = is_split ? Storage::F32 : c.storage();
  const Buffer results =
      is_split ? call.temporary(sizeof(float) * schedule.splits * batches * m * n) : c.buffer();

  const auto body = [&] {
    with_tiling<kTilings>(schedule.tiling, [&]<Tiling kTiling> {
      product_kernel<kTiling>(product, method, storage, epilogue, schedule.is_deep);
    });
  };
  const Compiled& compiled =
      tile_kernel(call.device(), "matmul",
                  {static_cast<uint32_t>(method), static_cast<uint32_t>(schedule.tiling), schedule.is_deep,
                   key_of(a.storage()), key_of(b.storage()), key_of(storage), key_of(epilogue.bias),
                   static_cast<uint32_t>(epilogue.activation)},
                  std::cref(body));
  std::vector<tile::Given> given =
      given_for_results(product, results, storage, is_split ? Strides{0, m * n, n, 1} : c.strides, epilogue);
  give(given, "a", a.buffer(), a.storage(), a.strides);
  give(given, "b", b.buffer(), b.storage(), b.strides);
  given.emplace_back("k", k);
  given.emplace_back("steps", schedule.steps);
  const Tiling& tiling = kTilings[schedule.tiling];
  call.launch(compiled, {batches * ceil_div(m, tiling.height) * ceil_div(n, tiling.width), schedule.splits},
              arguments(compiled.module, given));
  if (is_split) add_parts(call, product, results, schedule.splits);
}

}  // namespace

void multiply_on_gpu(const Call& call, const Product& product) {
  // In a short sum, the bits that splitting drops would be a large part of the error.
  constexpr uint32_t kShortestSplit = 128;
  const TensorCores cores = call.device().tensor_cores();
  if (cores != TensorCores::None && product.a.storage() == product.b.storage() &&
      size_of(product.a.storage()) == 2)
    return multiply<kNarrowTilings>(call, product, Method::Narrow);
  if (cores == TensorCores::Warpgroup && product.k >= kShortestSplit && std::min(product.m, product.n) > 32 &&
      !std::getenv("LW_PLAIN"))
    return multiply<kSplitTilings>(call, product, Method::Split);
  multiply<kPlainTilings>(call, product, Method::Plain);
}

}  // namespace lanework::ops
