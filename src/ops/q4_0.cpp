// The Q4_0 format. A block is an f16 scale d and 16 bytes. Weight j is d * (the low nibble of byte j - 8),
// and weight j + 16 has the high nibble.
#include "ops/q4_0.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/limits.h"
#include "base/scalar.h"
#include "ops/call.h"

namespace lanework::ops {
namespace {

using State = Q4_0::State;

constexpr uint64_t kScaleBytes = 2;
constexpr uint64_t kNibbleBytes = Q4_0::kBlockBytes - kScaleBytes;

[[noreturn]] void refuse(const std::string& message) { throw Error(Error::Kind::InvalidCall, message); }

void quantize_block(std::span<const float> weights, std::byte* block) {
  // The first weight of the greatest magnitude, or the first NaN, is quantised to -8.
  float extreme = weights[0];
  for (const float weight : weights) {
    if (!std::isnan(extreme) && !(std::abs(weight) <= std::abs(extreme))) extreme = weight;
  }
  const float scale = extreme / -8;
  const float inverse = scale == 0 ? 0 : 1 / scale;
  const auto nibble = [&](float weight) {
    const float level = weight * inverse + 8.5F;
    return std::isfinite(level) ? std::min(static_cast<int>(level), 15) : 0;
  };
  const uint16_t half = bits_of(Scalar::F16, scale);
  std::memcpy(block, &half, kScaleBytes);
  for (size_t j = 0; j < kNibbleBytes; ++j)
    block[kScaleBytes + j] =
        static_cast<std::byte>(nibble(weights[j]) | nibble(weights[j + kNibbleBytes]) << 4);
}

bool fits_f16(std::span<const std::byte> blocks) {
  const uint16_t largest_scale = bits_of(Scalar::F16, largest_float(Scalar::F16) / 8);
  uint16_t scale = 0;
  for (size_t start = 0; start < blocks.size() && (scale & INT16_MAX) <= largest_scale;
       start += Q4_0::kBlockBytes)
    std::memcpy(&scale, &blocks[start], kScaleBytes);
  return (scale & INT16_MAX) <= largest_scale;
}

/// A host copy of some rows of a matrix, in its device's layout.
struct Slab {
  Slab(const State& whole, uint64_t first_row, uint64_t row_count)
      : matrix(whole),
        first(first_row),
        rows(row_count),
        scales(ceil_div(rows, kRows) * kRows * row_blocks),
        nibbles(scales.size() * State::kBlockWords) {}

  void take_from(std::span<const std::byte> gguf) {
    for_each_block([&](uint64_t offset, uint64_t place, uint64_t first_word) {
      std::memcpy(&scales[place], &gguf[offset], kScaleBytes);
      std::array<uint32_t, State::kBlockWords> words{};
#pragma GCC unroll 32
      for (uint32_t weight = 0; weight < Q4_0::kBlockWeights; ++weight) {
        const auto byte = std::to_integer<uint32_t>(gguf[offset + kScaleBytes + weight % kNibbleBytes]);
        const auto [word, position] = State::nibble_of(weight);
        words[word] |= (byte >> weight / kNibbleBytes * 4 & 15) << position;
      }
      for (size_t word = 0; word < words.size(); ++word) nibbles[first_word + word * kRows] = words[word];
    });
  }

  /// The blocks must be zero before.
  void give_to(std::span<std::byte> gguf) const {
    for_each_block([&](uint64_t offset, uint64_t place, uint64_t first_word) {
      std::memcpy(&gguf[offset], &scales[place], kScaleBytes);
      for (uint32_t weight = 0; weight < Q4_0::kBlockWeights; ++weight) {
        const auto [word, position] = State::nibble_of(weight);
        gguf[offset + kScaleBytes + weight % kNibbleBytes] |= static_cast<std::byte>(
            (nibbles[first_word + word * kRows] >> position & 15) << weight / kNibbleBytes * 4);
      }
    });
  }

  /// Calls `visit` with each block's offset in the GGUF layout, the index of its scale, and that of its first
  /// word.
  void for_each_block(const auto& visit) const {
    uint64_t offset = first * row_blocks * Q4_0::kBlockBytes;
    for (uint64_t row = 0; row < rows; ++row) {
      for (uint64_t block = 0; block < row_blocks; ++block, offset += Q4_0::kBlockBytes) {
        const uint64_t start = (row / kRows * row_blocks + block) * kRows;
        visit(offset, start + row % kRows, start * State::kBlockWords + row % kRows);
      }
    }
  }

  uint64_t blocks_before() const { return first * row_blocks; }

  static constexpr uint64_t kRows = State::kGroupRows;

  const State& matrix;
  uint64_t first;
  uint64_t rows;
  uint64_t row_blocks = matrix.k / Q4_0::kBlockWeights;
  std::vector<uint16_t> scales;
  std::vector<uint32_t> nibbles;
};

/// Visits the matrix a few row groups at a time, to avoid holding a third full copy of it.
template <typename Visit>
void for_each_slab(const State& matrix, Visit visit) {
  constexpr uint64_t kMostBytes = 1 << 20;
  if (matrix.k == 0) return;
  const uint64_t group_bytes = Slab::kRows * (matrix.k / Q4_0::kBlockWeights) * kNibbleBytes;
  const uint64_t step = std::max<uint64_t>(kMostBytes / group_bytes, 1) * Slab::kRows;
  for (uint64_t first = 0; first < matrix.n; first += step)
    visit(Slab(matrix, first, std::min(step, matrix.n - first)));
}

}  // namespace

Q4_0::Q4_0(const Device& device, std::span<const std::byte> blocks, uint64_t n, uint64_t k) {
  if (k % kBlockWeights != 0)
    refuse(fmt::format("Q4_0: 'shape' has rows of {} weights; expected a multiple of 32", k));
  const uint64_t padded = std::max(n, k) > INT32_MAX ? UINT64_MAX
                                                     : uint64_t{ceil_div(n, State::kGroupRows)} *
                                                           State::kGroupRows * (k / kBlockWeights);
  if (padded > limits::kBindingBytes / kNibbleBytes)
    refuse(fmt::format(
        "Q4_0: 'shape' is [{}, {}], which is over the limit of 4 GiB a matrix; pass it in pieces", n, k));
  if (const uint64_t count = n * (k / kBlockWeights); blocks.size() != count * kBlockBytes) {
    refuse(
        fmt::format("Q4_0: 'blocks' has {} bytes, but the shape [{}, {}] takes {} blocks of 18, which is {}",
                    blocks.size(), n, k, count, count * kBlockBytes));
  }
  state_ = std::make_shared<State>(
      State{device, n, k, {device, padded * kNibbleBytes}, {device, padded * kScaleBytes}, fits_f16(blocks)});
  for_each_slab(*state_, [&](Slab slab) {
    slab.take_from(blocks);
    state_->scales.write(slab.blocks_before() * kScaleBytes, std::as_bytes(std::span(slab.scales)));
    state_->nibbles.write(slab.blocks_before() * kNibbleBytes, std::as_bytes(std::span(slab.nibbles)));
  });
}

std::vector<std::byte> Q4_0::blocks() const {
  std::vector<std::byte> blocks(n() * (k() / kBlockWeights) * kBlockBytes);
  for_each_slab(*state_, [&](Slab slab) {
    state_->scales.read(slab.blocks_before() * kScaleBytes, std::as_writable_bytes(std::span(slab.scales)));
    state_->nibbles.read(slab.blocks_before() * kNibbleBytes,
                         std::as_writable_bytes(std::span(slab.nibbles)));
    slab.give_to(blocks);
  });
  return blocks;
}

uint64_t Q4_0::n() const { return state_->n; }

uint64_t Q4_0::k() const { return state_->k; }

const Device& Q4_0::device() const { return state_->device; }

std::vector<std::byte> quantize_q4_0(std::span<const float> weights) {
  if (weights.size() % Q4_0::kBlockWeights != 0)
    refuse(
        fmt::format("quantize_q4_0: 'weights' has {} elements; expected a multiple of 32", weights.size()));
  std::vector<std::byte> blocks(weights.size() / Q4_0::kBlockWeights * Q4_0::kBlockBytes);
  for (size_t block = 0; block * Q4_0::kBlockWeights < weights.size(); ++block)
    quantize_block(weights.subspan(block * Q4_0::kBlockWeights, Q4_0::kBlockWeights),
                   &blocks[block * Q4_0::kBlockBytes]);
  return blocks;
}

}  // namespace lanework::ops
