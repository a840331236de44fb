// Matrix products on a CPU in which one factor has only a few rows or columns. The other is read in place, in
// the order of its memory.
#include <algorithm>
#include <utility>

#include "ops/product.h"
#include "ops/tiled_sums.h"

namespace lanework::ops {
namespace {

constexpr uint32_t kMostRows = 4;
constexpr uint32_t kStripDepth = 4;

/// A product whose left factor is the thin one.
struct Thin {
  const Product& product;
  uint32_t rows;  ///< For each block.

  bool is_deep = product.k > kMostTermsInAChain;
};

/// Blocks are numbered by groups of rows, by groups of columns, and by the batch.
template <uint32_t kColumns>
struct Block {
  explicit Block(const Thin& given) : thin(given), in(thin.product) {}

  void put(uint32_t offset, const Tile<float, 1, kColumns>& sums) const {
    const Index row = first_row + offset;
    store(in.c.by_outer(batch, in.m, in.n), {row, column}, in.finish(sums, [&](const auto& bias) {
      return thin.product.is_transposed ? tile::broadcast<1, kColumns>(tile::load<1, 1>(bias, {0, row}))
                                        : tile::load<1, kColumns>(bias, {0, column});
    }));
  }

  const Thin& thin;
  ProductInputs in;
  Index first_row = tile::bid(0) * thin.rows;
  Index column = tile::bid(1);
  Index batch = tile::bid(2);
};

/// For a right factor whose columns are consecutive in memory. Each sum is spread over `kLength` lanes.
template <uint32_t kColumns, uint32_t kLength>
void dots_kernel(const Thin& thin) {
  using Sum = Tile<float, kColumns, kLength>;
  const Block<kColumns> block(thin);
  const ProductInputs& in = block.in;
  const auto a = in.a.by_outer(block.batch, in.m, in.k);
  const auto b = in.b.by_outer(block.batch, in.n, in.k);
  const auto sums = sum_over<Sum>(
      thin.rows, 0, cdiv(in.k, kLength), thin.is_deep ? kLongestChain / kLength : 0,
      [&](const Index& step, const std::vector<Sum>& so_far) {
        const Sum right = tile::load<kColumns, kLength>(b, {block.column, step});
        std::vector<Sum> next;
        for (uint32_t row = 0; row < thin.rows; ++row)
          next.push_back(so_far[row] + tile::load<1, kLength>(a, {block.first_row + row, step}) * right);
        return next;
      });
  for (uint32_t row = 0; row < thin.rows; ++row)
    block.put(row, tile::reshape<1, kColumns>(tile::sum<1>(sums[row])));
}

/// For one whose rows are. The sums of a wide strip stay in the cache, and each pass over them adds a few
/// rows.
template <uint32_t kColumns>
void strip_kernel(const Thin& thin) {
  using Sum = Tile<float, 1, kColumns>;
  const Block<kColumns> block(thin);
  const ProductInputs& in = block.in;
  const auto a = in.a.by_outer(block.batch, in.m, in.k);
  const auto b = in.b.by_inner(block.batch, in.k, in.n);
  const auto add_row = [&](const Index& k, const std::vector<Sum>& so_far) {
    const Sum right = tile::load<1, kColumns>(b, {k, block.column});
    std::vector<Sum> next;
    for (uint32_t row = 0; row < thin.rows; ++row)
      next.push_back(so_far[row] + tile::load<1, 1>(a, {block.first_row + row, k}) * right);
    return next;
  };
  const auto sums =
      sum_over<Sum>(thin.rows, 0, cdiv(in.k, kStripDepth), thin.is_deep ? kLongestChain / kStripDepth : 0,
                    [&](const Index& step, std::vector<Sum> so_far) {
                      for (uint32_t k = 0; k < kStripDepth; ++k)
                        add_row(step * kStripDepth + k, so_far).swap(so_far);
                      return so_far;
                    });
  for (uint32_t row = 0; row < thin.rows; ++row) block.put(row, sums[row]);
}

}  // namespace

bool is_thin(const Product& product) {
  const auto [shorter, longer] = std::minmax(product.m, product.n);
  const Strides& larger = product.n < product.m ? product.a.strides : product.b.strides;
  // Each dot ends in a sum across lanes, which a short one does not repay.
  if (larger.inner == 1 && larger.outer != 1) return shorter <= kMostRows && product.k >= 32 * shorter;
  return shorter <= kMostRows && std::max(longer, product.k) >= 32;
}

void multiply_thin(const Call& call, const Product& given) {
  const Product product = given.n < given.m ? given.transposed() : given;
  const auto& [batches, m, n, k, a, b, c, epilogue, is_transposed] = product;
  const Thin thin{product, m <= 2 ? m : kMostRows};
  const auto launch = [&](std::string_view name, uint32_t columns, void (*kernel)(const Thin&)) {
    const auto body = [&] { kernel(thin); };
    const Compiled& compiled =
        tile_kernel(call.device(), name, {product.key(), columns, thin.rows, thin.is_deep}, std::cref(body));
    call.launch(compiled, {ceil_div(product.m, thin.rows), ceil_div(product.n, columns), product.batches},
                arguments(compiled.module, product.given()));
  };
  if (n == 1 || (k > 1 && b.strides.inner < b.strides.outer))
    return m > 1       ? launch("matmul_dots", 2, dots_kernel<2, 32>)
           : k >= 2048 ? launch("matmul_dots", 4, dots_kernel<4, 32>)
                       : launch("matmul_dots", 1, dots_kernel<1, 64>);
  // Every core should have a strip.
  const uint64_t share = uint64_t{n} * batches / call.device().cores();
  if (n >= 1024 && share >= 1024) return launch("matmul_strip", 1024, strip_kernel<1024>);
  if (n >= 256 && share >= 256) return launch("matmul_strip", 256, strip_kernel<256>);
  launch("matmul_strip", 64, strip_kernel<64>);
}

}  // namespace lanework::ops
