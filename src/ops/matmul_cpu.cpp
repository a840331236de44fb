// Cache blocking and packing for the CPU. B is packed into panels, one block of columns at a time, so that
// the micro-kernel reads it sequentially. A is read in place, unless it needs conversion to f32 or is not
// contiguous along k.
#include <algorithm>
#include <bit>

#include "ops/product.h"
#include "ops/shaders.h"

namespace lanework::ops {
namespace {

constexpr uint32_t kPackingDepth = 16;
/// The maximum size of a packed block of A or B, unless a single panel is larger.
constexpr uint64_t kBlockBytes = 4 << 20;
/// B need not be packed up to this size, since it stays in the L1 or L2 cache anyway.
constexpr uint64_t kMostUnpackedBytes = 64 << 10;
/// Small matrices are packed about this many bytes at a time, so that they are still cached when used.
constexpr uint64_t kBatchBytes = 512 << 10;

/// A range of rows of A or columns of B, within a range of the batch.
struct Block {
  uint32_t first_batch = 0;
  uint32_t batches = 0;
  uint32_t first = 0;
  uint32_t count = 0;

  Strides within(Strides strides) const {
    strides.first += first_batch * strides.batch + first * strides.outer;
    return strides;
  }
};

struct Panels {
  Buffer buffer;
  Strides strides;
};

Panels pack(const Call& call, uint32_t which, const Matrices& factor, const Block& block, uint32_t k,
            uint32_t width) {
  const uint32_t panels = ceil_div(block.count, width);
  const uint32_t batches = factor.strides.batch == 0 ? 1 : block.batches;
  const uint64_t elements = uint64_t{panels} * width * k;
  const Buffer packed = scratch(call.device(), which, batches * elements * sizeof(float));
  const Compiled& compiled = shader_kernel(call.device(), {shaders::pack_panels},
                                           {{"Source", factor.storage()},
                                            {"WIDTH", width},
                                            {"DEPTH", kPackingDepth},
                                            {"IS_DENSE_ACROSS", factor.strides.outer == 1},
                                            {"IS_DENSE_ALONG", factor.strides.inner == 1}});
  struct {
    Strides strides;
    uint32_t count, k;
  } const sizes{block.within(factor.strides), block.count, k};
  call.launch(compiled, {panels, ceil_div(k, kPackingDepth), batches},
              {{"source", factor.buffer()}, {"panels", packed}, {"sizes", as_uniform(sizes)}});
  return {packed, {.batch = batches == 1 ? 0 : static_cast<uint32_t>(elements)}};
}

/// Returns the rows or columns per block: a whole number of panels, chosen so that blocks are about equal.
uint32_t block_length(uint32_t count, uint32_t k, uint32_t width) {
  const uint32_t panels = ceil_div(count, width);
  const uint64_t most = std::max<uint64_t>(kBlockBytes / (sizeof(float) * k * width), 1);
  return ceil_div(panels, ceil_div(panels, most)) * width;
}

}  // namespace

void multiply_on_cpu(const Call& call, const Product& product) {
  const auto& [batches, m, n, k, a, b, c, epilogue] = product;
  // Register blocking: the micro-kernel's accumulators take 12 of 16 registers, or 16 to 24 of 32.
  const uint32_t height = call.device().lanes() == 16 ? 8 : 6;
  const uint32_t width = call.device().lanes() == 16 ? 32 : 16;
  const bool packs_a = a.storage() != Storage::F32 || (a.strides.inner != 1 && k > 1);
  const bool packs_b = b.storage() != Storage::F32 || b.strides.outer != 1 || n % width != 0 ||
                       sizeof(float) * k * b.strides.inner > kMostUnpackedBytes;
  const Compiled& compiled = product_kernel(
      call, product, shaders::matmul_cpu, {Storage::F32, Storage::F32},
      {{"ROWS", height}, {"WIDTH", width}, {"A_IS_PACKED", packs_a}, {"B_IS_PACKED", packs_b}}, width);

  const uint32_t most_columns = packs_b ? block_length(n, k, width) : n;
  const uint32_t most_rows = packs_a ? block_length(m, k, height) : m;
  const uint64_t packed_bytes =
      sizeof(float) * k * std::max(packs_b ? most_columns : 0, packs_a ? most_rows : 0);
  const auto most_batches = packed_bytes == 0 ? batches : ceil_div(kBatchBytes, packed_bytes);
  for (uint32_t batch = 0; batch < batches; batch += most_batches) {
    const uint32_t together = std::min(most_batches, batches - batch);
    for (uint32_t column = 0; column < n; column += most_columns) {
      const Block columns{batch, together, column, std::min(most_columns, n - column)};
      const Panels right =
          packs_b ? pack(call, 0, b, columns, k, width) : Panels{b.buffer(), columns.within(b.strides)};
      for (uint32_t row = 0; row < m; row += most_rows) {
        const Block rows{batch, together, row, std::min(most_rows, m - row)};
        const Panels left =
            packs_a ? pack(call, 1, a, rows, k, height) : Panels{a.buffer(), rows.within(a.strides)};
        ProductSizes sizes{left.strides, right.strides, rows.within(c.strides), rows.count, columns.count, k,
                           column};
        sizes.c.first += column;
        call.launch(compiled, {ceil_div(columns.count, width), ceil_div(rows.count, height), together},
                    {{"a", left.buffer},
                     {"b", right.buffer},
                     {"bias", product.bias().buffer},
                     {"c", c.buffer()},
                     {"sizes", as_uniform(sizes)}});
      }
    }
  }
}

}  // namespace lanework::ops
