// A batch of matrix products, what its kernels share, and the implementations that compute it.
#pragma once

#include "ops/activations.h"
#include "ops/rows.h"

namespace lanework::ops {

/// The offset and strides of a batch of matrices in a buffer, in elements.
struct Strides {
  uint32_t first = 0;
  uint32_t batch = 0;
  uint32_t outer = 0;  ///< Along m, or along n for the right factor.
  uint32_t inner = 0;  ///< Along k, or along n for the result.
};

struct Matrices {
  const Buffer* buffer = nullptr;
  Storage storage = Storage::F32;
  Strides strides;
};

/// A batch of products C[m, n] = A[m, k] * B[k, n]. Of the sizes, only k may be 0.
struct Product {
  uint32_t batches = 1;
  uint32_t m = 1;
  uint32_t n = 1;
  uint32_t k = 1;
  Matrices a, b, c;
  const Epilogue* epilogue = nullptr;
  bool is_transposed = false;  ///< Then the bias goes by rows.

  /// The product that gives the transpose of C, in the same memory.
  Product transposed() const;

  /// Covers the storages and the epilogue.
  uint32_t key() const;
  /// The arguments that a ProductInputs declares.
  std::vector<tile::Given> given() const;
};

/// Declares a batch of matrices in a kernel.
template <bool kIsWritable>
class Batch {
 public:
  Batch(const std::string& name, Storage storage)
      : memory_(name, storage, std::source_location::current()),
        first_(tile::parameter<int32_t>(name + "_first")),
        batch_(tile::parameter<int32_t>(name + "_batch")),
        outer_(tile::parameter<int32_t>(name + "_outer")),
        inner_(tile::parameter<int32_t>(name + "_inner")) {}

  auto by_outer(const Index& number, const Index& outer, const Index& inner) const {
    return view(memory_, first_ + number * batch_, {outer, inner}, {outer_, inner_});
  }
  auto by_inner(const Index& number, const Index& inner, const Index& outer) const {
    return view(memory_, first_ + number * batch_, {inner, outer}, {inner_, outer_});
  }
  void scatter(const auto& number, const auto& outer, const auto& inner, const auto& values,
               const auto& mask) const {
    tile::scatter(memory_, first_ + number * batch_ + outer * outer_ + inner * inner_, values, mask);
  }

 private:
  tile::Tensor<float, 1, kIsWritable> memory_;
  Index first_, batch_, outer_, inner_;
};

/// Declares a Product in a kernel.
struct ProductInputs {
  explicit ProductInputs(const Product& product)
      : a("a", product.a.storage),
        b("b", product.b.storage),
        c("c", product.c.storage),
        bias(input_if("bias", product.epilogue->bias)),
        activation(product.epilogue->activation) {}

  /// Adds the bias, which `read` takes from its tensor, and activates.
  template <typename Floats>
  Floats finish(const Floats& sums, const auto& read) const {
    return activate(bias ? sums + read(*bias) : sums, activation);
  }

  Batch<false> a, b;
  Batch<true> c;
  std::optional<tile::Tensor<float, 2, false>> bias;
  Activation activation;
  Index m = tile::parameter<int32_t>("m");
  Index n = tile::parameter<int32_t>("n");
  Index k = tile::parameter<int32_t>("k");
};

/// Whether a product on a CPU should read its larger factor in place, with `multiply_thin`.
bool is_thin(const Product& product);
void multiply_thin(const Call& call, const Product& given);
void multiply_in_tiles(const Call& call, const Product& product);

}  // namespace lanework::ops
