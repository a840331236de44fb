// Matrix products in which one factor has only a few rows or columns, so that the other is read just once.
#include <algorithm>
#include <utility>

#include "ops/product.h"
#include "ops/shaders.h"

namespace lanework::ops {
namespace {

/// Launches the kernels for a product whose left factor is the thin one.
struct Thin {
  const Call& call;
  const Product& product;
  bool is_transposed = false;
  uint32_t rows = product.m == 1 ? 1 : kThin;

  void launch(const Compiled& compiled, uint32_t across) const {
    const auto& [batches, m, n, k, a, b, c, epilogue] = product;
    call.launch(compiled, {across, ceil_div(m, rows), batches},
                {{"a", a.buffer()},
                 {"b", b.buffer()},
                 {"bias", product.bias().buffer},
                 {"c", c.buffer()},
                 {"sizes", as_uniform(ProductSizes{a.strides, b.strides, c.strides, m, n, k})}});
  }

  void in_strips() const {
    constexpr uint32_t kLanes = 16;
    constexpr uint32_t kNarrowest = 128;
    const uint32_t width = rows == 1 ? 2048 : 1024;
    const Compiled& compiled = product_kernel(call, product, shaders::matmul_strip, product.storages(),
                                              {{"ROWS", rows},
                                               {"LANES", kLanes},
                                               {"WIDTH", width},
                                               {"IS_DENSE", product.b.strides.outer == 1},
                                               {"IS_TRANSPOSED", is_transposed}},
                                              kLanes);
    const uint32_t threads = ceil_div(call.device().cores(), product.batches);
    launch(compiled, std::min(ceil_div(product.n, uint64_t{width} * threads) * threads,
                              ceil_div(product.n, kNarrowest)));
  }

  void in_slices(bool along_k) const {
    const auto& [batches, m, n, k, a, b, c, epilogue] = product;
    const bool is_dense = along_k ? a.strides.inner == 1 && b.strides.inner == 1 : b.strides.outer == 1;
    // On a CPU, use enough accumulators to fill the registers. A GPU needs many threads, even if there are
    // few columns.
    const bool is_on_cpu = call.is_on_cpu();
    const uint32_t columns = is_on_cpu ? 1 : along_k ? 4 : 32;
    const uint32_t slices = is_on_cpu ? std::min(call.device().lanes() * (rows == 1 ? 8 : 2), 32U)
                            : along_k ? 64
                                      : 8;
    const Compiled& compiled = product_kernel(call, product, shaders::matmul_thin, product.storages(),
                                              {{"ROWS", rows},
                                               {"COLUMNS", columns},
                                               {"SLICES", slices},
                                               {"ALONG_K", along_k},
                                               {"IS_DENSE", is_dense},
                                               {"IS_TRANSPOSED", is_transposed}},
                                              is_on_cpu ? slices : 0);
    launch(compiled, ceil_div(n, columns));
  }
};

}  // namespace

void multiply_thin(const Call& call, Product product) {
  auto& [batches, m, n, k, a, b, c, epilogue] = product;
  const bool is_transposed = n < m;
  if (is_transposed) {
    std::swap(m, n);
    std::swap(a, b);
    std::swap(c.strides.outer, c.strides.inner);
  }
  const Thin thin{call, product, is_transposed};
  const bool along_k = n == 1 || (k > 1 && b.strides.inner < b.strides.outer);
  call.is_on_cpu() && !along_k ? thin.in_strips() : thin.in_slices(along_k);
}

}  // namespace lanework::ops
