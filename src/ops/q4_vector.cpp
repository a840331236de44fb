// Q4_0 products that take one row of weights in each lane, and a few tokens at a time.
#include "ops/q4_product.h"
#include "ops/rows.h"

namespace lanework::ops {
namespace {

using tile::iota;
using tile::parameter;
using tile::reshape;

constexpr uint32_t kGroupRows = Q4_0::State::kGroupRows;
constexpr uint32_t kBlockWords = Q4_0::State::kBlockWords;
constexpr uint32_t kBlockWeights = Q4_0::kBlockWeights;
constexpr uint32_t kPreparedBlocks = 16;
/// A block of activations in 8 bits has 8 words of them, and then its scale and its sum times -8.
constexpr uint32_t kLevelWords = 8;
constexpr uint32_t kNoteWords = 2;

/// Multiplies `kRows` rows of weights, of which each step takes `kBlocks` blocks.
template <uint32_t kBlocks, uint32_t kRows>
class VectorKernel {
  using Sum = Tile<float, kBlocks, kRows>;
  using Sums = std::vector<Sum>;
  using Words = Tile<int32_t, kBlocks, kRows>;
  using PerBlock = Tile<int32_t, kBlocks, 1>;

 public:
  VectorKernel(const Q4Product& product, uint32_t tokens, bool is_int8)
      : tokens_(tokens),
        chain_(product.is_deep() ? kLongestChain / kBlockWeights : 0),
        y_(tile::output<float, 2>("y", product.out.storage)) {
    if (is_int8) {
      levels_.emplace(tile::input<int32_t, 1>("levels"));
      notes_.emplace(tile::input<int32_t, 1>("notes"));
    } else {
      x_.emplace(tile::input<float, 1>("x", product.x.storage));
    }
    // Matrices that share a loop share their reads of the activations. The exact weights of two would not fit
    // in a CPU's registers, and a GPU would hold fewer blocks at once.
    const std::vector<Weights> matrices = weights_of(product);
    const size_t together = kBlocks == 1 && is_int8 ? matrices.size() : 1;
    Sums sums;
    for (size_t first = 0; first < matrices.size(); first += together) {
      for (const Sum& sum : multiply(std::span(matrices).subspan(first, together))) sums.push_back(sum);
    }
    for (uint32_t token = 0; token < tokens; ++token) {
      std::vector<Tile<float, 1, kRows>> totals;
      for (size_t i = token; i < sums.size(); i += tokens) totals.push_back(tile::sum<0>(sums[i]));
      store(y_, {first_token_ + token, tile::bid(1)}, q4_result(totals, kHeadroom));
    }
  }

 private:
  /// Gives a sum for each matrix and token.
  Sums multiply(std::span<const Weights> matrices) const {
    const Index first_row = tile::bid(1) * kRows;
    const auto in_group = first_row % kGroupRows + iota<1, kRows>();
    const auto add_step = [&](const Index& step, const Sums& so_far) {
      // Past the end it reads the last block again, since loads with no mask merge into vectors.
      const PerBlock wanted = step * kBlocks + iota<kBlocks, 1>();
      const PerBlock block = kBlocks == 1 ? wanted : minimum(wanted, blocks_ - 1);
      const PerBlock place = first_row / kGroupRows * blocks_ + block;
      Sums next;
      for (const Weights& weights : matrices) {
        std::vector<Words> words;
        for (uint32_t word = 0; word < kBlockWords; ++word)
          words.push_back(gather(weights.nibbles, (place * kBlockWords + word) * kGroupRows + in_group));
        const Sum scale = gather(weights.scales, place * kGroupRows + in_group);
        for (uint32_t token = 0; token < tokens_; ++token) {
          // Past the end it repeats the last token, whose results are then not stored.
          const PerBlock own = minimum(first_token_ + token, y_.extent<0>() - 1) * blocks_ + block;
          const Sum& before = so_far[next.size()];
          const Sum sum = before + scale * (x_ ? exact_block(words, own) : int8_block(words, own));
          next.push_back(kBlocks == 1 ? sum : where(wanted < blocks_, sum, before));
        }
      }
      return next;
    };
    return sum_over<Sum>(matrices.size() * tokens_, 0, cdiv(blocks_, kBlocks), chain_, add_step);
  }

  /// Converting an integer is slow, so a nibble is masked in place, and given the exponent that makes its
  /// lowest bit worth 1 / kHeadroom. Two chains of additions hide their latency.
  Sum exact_block(const std::vector<Words>& words, const PerBlock& block) const {
    std::array<std::vector<Sum>, 2> chains;
    for (uint32_t k = 0; k < kBlockWeights; ++k) {
      const auto [word, position] = Q4_0::State::nibble_of(k);
      const uint32_t shift = position % 16;
      const float bias = static_cast<float>(1U << (23 - shift)) / kHeadroom;
      const Words nibble = words[word] >> (position - shift) & 15 << shift;
      const Sum weight =
          tile::bitcast<float>(nibble | (zero_ + std::bit_cast<int32_t>(bias))) - (bias + 8.0F / kHeadroom);
      const Sum term = weight * gather(*x_, block * kBlockWeights + k);
      std::vector<Sum>& chain = chains[tokens_ == 1 ? k % 2 : 0];
      chain.push_back(chain.empty() ? term : chain.back() + term);
    }
    return tokens_ == 1 ? chains[0].back() + chains[1].back() : chains[0].back();
  }

  Sum int8_block(const std::vector<Words>& words, const PerBlock& block) const {
    std::vector<Words> sums{tile::broadcast<kBlocks, kRows>(gather(*notes_, block * kNoteWords + 1))};
    for (uint32_t i = 0; i < kLevelWords; ++i) {
      const Words levels = tile::broadcast<kBlocks, kRows>(gather(*levels_, block * kLevelWords + i));
      sums.push_back(sums.back() + dot4(words[i % kBlockWords] >> i / kBlockWords * 4 & 0x0F0F0F0F, levels));
    }
    return astype<float>(sums.back()) * tile::bitcast<float>(gather(*notes_, block * kNoteWords));
  }

  uint32_t tokens_;
  uint32_t chain_;
  tile::Tensor<float, 2, true> y_;
  std::optional<tile::Tensor<float, 1, false>> x_;
  std::optional<tile::Tensor<int32_t, 1, false>> levels_;
  std::optional<tile::Tensor<int32_t, 1, false>> notes_;
  Index blocks_ = parameter<int32_t>("blocks");
  /// It keeps an exponent in a register, so that one instruction of a GPU can both mask a nibble and insert
  /// it.
  Index zero_ = parameter<int32_t>("zero");
  /// Tokens vary along x, so that a row's weights stay in the cache for all of them.
  Index first_token_ = tile::bid(0) * tokens_;
};

/// Rounds blocks of activations to 8 bits. One that is not finite gets a scale of NaN.
struct Quantized {
  explicit Quantized(Storage storage)
      : x(tile::load<kPreparedBlocks, kBlockWeights>(tile::input<float, 2>("x", storage), {tile::bid(0), 0})),
        most(maximum(tile::max<1>(abs(x)), 0x1p-110F)),
        levels(round(x * (127 / most))),
        scale(most / 127 + tile::sum<1>(x * 0)) {}

  Tile<float, kPreparedBlocks, kBlockWeights> x;
  Tile<float, kPreparedBlocks, 1> most;
  Tile<float, kPreparedBlocks, kBlockWeights> levels;
  Tile<float, kPreparedBlocks, 1> scale;
};

/// The levels are put in the order of the nibbles that they meet.
void quantizing_kernel(Storage storage) {
  const Quantized blocks(storage);
  const auto levels = astype<int32_t>(blocks.levels);
  const auto bytes = reshape<kPreparedBlocks, kLevelWords, 4>(
      tile::permute<0, 2, 3, 1>(reshape<kPreparedBlocks, 2, 8, 2>(levels)));
  store(tile::output<int32_t, 2>("levels"), {tile::bid(0), 0},
        reshape<kPreparedBlocks, kLevelWords>(tile::sum<2>((bytes & 255) << iota<1, 1, 4>() * 8)));
  const auto notes = tile::output<int32_t, 2>("notes");
  store(notes, {tile::bid(0), 0}, tile::bitcast<int32_t>(blocks.scale * (1.0F / kHeadroom)));
  store(notes, {tile::bid(0), 1}, tile::sum<1>(levels) * -8);
}

void copying_kernel(Storage from, Storage to, bool rounds) {
  const Quantized blocks(from);
  store(tile::output<float, 2>("y", to), {tile::bid(0), 0}, rounds ? blocks.levels * blocks.scale : blocks.x);
}

void launch(const Call& call, const Q4Product& product, std::vector<tile::Given> given, bool is_int8) {
  const uint32_t tokens = product.tokens <= 2 ? product.tokens : kTokensTogether;
  // A CPU's gang has two vectors of rows. A GPU also spreads a row's blocks among its threads.
  const uint32_t rows = call.is_on_cpu() && call.device().lanes() < 16 ? kGroupRows / 2 : kGroupRows;
  const auto body = [&] {
    if (!call.is_on_cpu()) return static_cast<void>(VectorKernel<32, kGroupRows>(product, tokens, is_int8));
    if (rows == kGroupRows) return static_cast<void>(VectorKernel<1, kGroupRows>(product, tokens, is_int8));
    VectorKernel<1, kGroupRows / 2>(product, tokens, is_int8);
  };
  const Compiled& compiled =
      tile_kernel(call.device(), "q4_vector", {tokens, is_int8, product.key()}, std::cref(body));
  product.give_weights(given);
  given.emplace_back("y", product.out.buffer, Extents{product.tokens, product.gate.n});
  given.emplace_back("blocks", product.gate.k / kBlockWeights);
  given.emplace_back("zero", 0);
  call.launch(compiled, {ceil_div(product.tokens, tokens), ceil_div(product.gate.n, rows)},
              arguments(compiled.module, given));
}

}  // namespace

Tensor copy_of_activations(const Call& call, const Q4Product& product, Storage storage, Precision precision) {
  const uint64_t elements = product.tokens * product.gate.k;
  const Extents shape{elements / kBlockWeights, kBlockWeights};
  const bool rounds = precision == Precision::Int8;
  Tensor copy{call.temporary(elements * size_of(storage), Call::Scratch::Prepared), product.x.shape, storage};
  const auto body = [&] { copying_kernel(product.x.storage, storage, rounds); };
  const Compiled& compiled = tile_kernel(
      call.device(), "q4_activations", {key_of(product.x.storage), key_of(storage), rounds}, std::cref(body));
  call.launch(compiled, {ceil_div(shape[0], kPreparedBlocks)},
              tile::arguments(compiled.module, {{"x", product.x.buffer, shape}, {"y", copy.buffer, shape}}));
  return copy;
}

void multiply_by_vectors(const Call& call, const Q4Product& product, Precision precision) {
  const uint64_t blocks = product.tokens * product.gate.k / kBlockWeights;
  if (precision == Precision::Exact)
    return launch(call, product, {{"x", product.x.buffer, {blocks * kBlockWeights}}}, false);

  const Buffer levels = call.temporary(blocks * kBlockWeights, Call::Scratch::Prepared);
  const Buffer notes = call.temporary(blocks * kNoteWords * sizeof(int32_t));
  const auto body = [&] { quantizing_kernel(product.x.storage); };
  const Compiled& compiled =
      tile_kernel(call.device(), "q4_quantize", {key_of(product.x.storage)}, std::cref(body));
  call.launch(compiled, {ceil_div(blocks, kPreparedBlocks)},
              tile::arguments(compiled.module, {{"x", product.x.buffer, {blocks, kBlockWeights}},
                                                {"levels", levels, {blocks, kLevelWords}},
                                                {"notes", notes, {blocks, kNoteWords}}}));
  launch(call, product, {{"levels", levels, {blocks * kLevelWords}}, {"notes", notes, {blocks * kNoteWords}}},
         true);
}

}  // namespace lanework::ops
