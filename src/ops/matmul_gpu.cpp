#include "ops/product.h"
#include "ops/shaders.h"

namespace lanework::ops {
namespace {

/// With fewer 128 x 128 tiles than this, some multiprocessors would be idle, so smaller tiles are used.
constexpr uint64_t kFewestLargeTiles = 96;

bool goes_along_inner(const Strides& strides) { return strides.inner <= strides.outer; }

bool is_in_fours(const Matrices& matrices, uint32_t outer_count, uint32_t inner_count) {
  const Strides& strides = matrices.strides;
  const bool is_inner = goes_along_inner(strides);
  const uint64_t length = matrices.buffer().size() / size_of(matrices.storage());
  const uint64_t all = length | strides.first | strides.batch |
                       (is_inner ? strides.outer | inner_count : strides.inner | outer_count);
  return (is_inner ? strides.inner : strides.outer) == 1 && all % 4 == 0;
}

}  // namespace

void multiply_on_gpu(const Call& call, const Product& product) {
  const auto& [batches, m, n, k, a, b, c, epilogue] = product;
  const bool is_large =
      std::min(m, n) > 64 && uint64_t{ceil_div(m, 128)} * ceil_div(n, 128) * batches >= kFewestLargeTiles;
  const uint32_t tile = is_large ? 128 : 64;
  const Compiled& compiled =
      product_kernel(call, product, shaders::matmul_gpu, product.storages(),
                     {{"HEIGHT", tile},
                      {"WIDTH", tile},
                      {"DEPTH", 16U},
                      {"A_ALONG_K", goes_along_inner(a.strides)},
                      {"B_ALONG_K", goes_along_inner(b.strides)},
                      {"IS_ALIGNED", is_in_fours(a, m, k) && is_in_fours(b, n, k) && is_in_fours(c, m, n)}});
  call.launch(compiled, {ceil_div(n, tile), ceil_div(m, tile), batches},
              {{"a", a.buffer()},
               {"b", b.buffer()},
               {"bias", product.bias().buffer},
               {"c", c.buffer()},
               {"sizes", as_uniform(ProductSizes{a.strides, b.strides, c.strides, m, n, k})}});
}

}  // namespace lanework::ops
