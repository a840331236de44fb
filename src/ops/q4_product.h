// One call of q4_matmul or swiglu, what its kernels share, and the implementations that compute it.
#pragma once

#include "ops/activations.h"
#include "ops/q4_0.h"
#include "ops/tiled_sums.h"

namespace lanework::ops {

/// One factor is divided by this power of two, and the result is multiplied by it. A block is summed before
/// its scale is applied, and 32 weights of magnitude up to 8 could otherwise overflow f32.
constexpr uint32_t kHeadroom = 512;
/// The most tokens that `multiply_by_vectors` takes in one pass over the weights.
constexpr uint32_t kTokensTogether = 4;

struct Q4Product {
  const Tensor& x;
  const Q4_0::State& gate;
  const Q4_0::State* up;  ///< Null for q4_matmul.
  const Tensor& out;
  uint64_t tokens;

  uint32_t matrices() const { return up ? 2 : 1; }
  bool fits_f16() const { return gate.fits_f16 && (!up || up->fits_f16); }
  bool is_deep() const { return gate.k > kMostTermsInAChain; }
  /// Covers the storages and the three above.
  uint32_t key() const;
  /// Adds the arguments that `weights_of` declares.
  void give_weights(std::vector<tile::Given>& given) const;
};

/// A Q4_0::State in a kernel.
struct Weights {
  tile::Tensor<int32_t, 4, false> nibbles;
  tile::Tensor<float, 3, false> scales;
};

std::vector<Weights> weights_of(const Q4Product& product);

/// The result, from the sum of each matrix divided by `headroom`. The gate may overflow where its product
/// with the other does not.
template <typename Floats>
Floats q4_result(const std::vector<Floats>& sums, float headroom) {
  const Floats gate = sums[0] * headroom;
  if (sums.size() == 1) return gate;
  const auto is_huge = gate > 3e38F;
  return where(is_huge, sums[0], activate(gate, Activation::Silu)) * sums[1] *
         where(is_huge, headroom * headroom, headroom);
}

/// Copies `x` to scratch memory, with the values that the precision leaves.
Tensor copy_of_activations(const Call& call, const Q4Product& product, Storage storage, Precision precision);
void multiply_by_vectors(const Call& call, const Q4Product& product, Precision precision);
void multiply_in_tiles(const Call& call, const Q4Product& product, Method method);

}  // namespace lanework::ops
