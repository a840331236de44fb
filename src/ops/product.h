// A batch of matrix products, and the ways to work it out.
#pragma once

#include <array>
#include <cstdint>

#include "ops/call.h"

namespace lanework::ops {

/// Where a batch of matrices lies in a buffer, in elements.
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

/// Only k may be 0.
struct Product {
  uint32_t batches = 1;
  uint32_t m = 1;
  uint32_t n = 1;
  uint32_t k = 1;
  Matrices a, b, c;
  const Epilogue* epilogue = nullptr;

  /// A shader binds one even if it reads none.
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

/// The shader with shaders/epilogue.wgsl, for factors that are stored so.
const Compiled& product_kernel(const Call& call, const Product& product, const Shader& shader,
                               std::array<Storage, 2> factors, std::initializer_list<Setting> settings,
                               uint32_t lanes = 0);

/// A factor with no more rows or columns than this is not worth a tile.
constexpr uint32_t kThin = 4;

void multiply_thin(const Call& call, Product product);
void multiply_on_cpu(const Call& call, const Product& product);
void multiply_on_gpu(const Call& call, const Product& product);

}  // namespace lanework::ops
