// A batch of matrix products, and the implementations that compute it.
#pragma once

#include <array>
#include <cstdint>

#include "ops/call.h"

namespace lanework::ops {

/// The offset and strides of a batch of matrices in a buffer, in elements.
struct Strides {
  uint32_t first = 0;
  uint32_t batch = 0;
  uint32_t outer = 0;  ///< Along m, or along n for the right factor.
  uint32_t inner = 0;  ///< Along k, or along n for the result.
};

struct Matrices {
  const Tensor* tensor = nullptr;
  Strides strides;

  const Buffer& buffer() const { return tensor->buffer; }
  Storage storage() const { return tensor->storage; }
};

/// A batch of products C[m, n] = A[m, k] * B[k, n]. Of the sizes, only k may be 0.
struct Product {
  uint32_t batches = 1;
  uint32_t m = 1;
  uint32_t n = 1;
  uint32_t k = 1;
  Matrices a, b, c;
  const Epilogue* epilogue = nullptr;

  /// Returns the bias, or A as a placeholder: the shaders always need something bound there.
  const Tensor& bias() const { return epilogue->bias ? *epilogue->bias : *a.tensor; }
  std::array<Storage, 2> storages() const { return {a.storage(), b.storage()}; }
};

/// The uniform of shaders/epilogue.wgsl.
struct ProductSizes {
  Strides a, b, c;
  uint32_t m = 0;
  uint32_t n = 0;
  uint32_t k = 0;
  uint32_t first_column = 0;
};

/// Compiles `shader` together with shaders/epilogue.wgsl. `factors` gives the storage types of A and B.
const Compiled& product_kernel(const Call& call, const Product& product, const Shader& shader,
                               std::array<Storage, 2> factors, std::initializer_list<Setting> settings,
                               uint32_t lanes = 0);

/// If m or n is at most this, tiling does not pay and `multiply_thin` is used.
constexpr uint32_t kThin = 4;

void multiply_thin(const Call& call, Product product);
void multiply_on_cpu(const Call& call, const Product& product);
void multiply_on_gpu(const Call& call, const Product& product);

}  // namespace lanework::ops
