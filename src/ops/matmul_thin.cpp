#include <utility>

#include "ops/product.h"
#include "ops/shaders.h"

namespace lanework::ops {

void multiply_thin(const Call& call, Product product) {
  auto& [batches, m, n, k, a, b, c, epilogue] = product;
  const bool is_transposed = n < m;
  if (is_transposed) {
    std::swap(m, n);
    std::swap(a, b);
    std::swap(c.strides.outer, c.strides.inner);
  }
  const bool along_k = n == 1 || (k > 1 && b.strides.inner < b.strides.outer);
  const bool is_dense = along_k ? a.strides.inner == 1 && b.strides.inner == 1 : b.strides.outer == 1;
  const uint32_t rows = m == 1 ? 1 : kThin;
  // A CPU's sums fill its registers. A GPU needs many threads, however few the columns.
  const uint32_t gang = cpu_lanes() * (rows == 1 ? 8 : 2);
  const uint32_t columns = call.is_on_cpu() ? (along_k ? 1 : n > 1024 ? 512 : 128) : (along_k ? 4 : 32);
  const uint32_t slices = call.is_on_cpu() ? (along_k ? std::min(gang, 32U) : 1) : (along_k ? 64 : 8);
  const Compiled& compiled = shader_kernel(call.device(), {shaders::matmul_thin, shaders::epilogue},
                                           {{"A", a.storage()},
                                            {"B", b.storage()},
                                            {"C", c.storage()},
                                            {"Bias", product.bias().storage},
                                            {"HAS_BIAS", epilogue->bias.has_value()},
                                            {"ACTIVATION", static_cast<uint32_t>(epilogue->activation)},
                                            {"ROWS", rows},
                                            {"COLUMNS", columns},
                                            {"SLICES", slices},
                                            {"ALONG_K", along_k},
                                            {"IS_DENSE", is_dense},
                                            {"IS_TRANSPOSED", is_transposed}},
                                           call.is_on_cpu() ? std::min(gang, columns * slices) : 0);
  call.launch(compiled, {ceil_div(n, columns), ceil_div(m, rows), batches},
              {{"a", a.buffer()},
               {"b", b.buffer()},
               {"bias", product.bias().buffer},
               {"c", c.buffer()},
               {"sizes", as_uniform(ProductSizes{a.strides, b.strides, c.strides, m, n, k})}});
}

}  // namespace lanework::ops
