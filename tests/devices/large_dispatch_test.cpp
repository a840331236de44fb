// Dispatches that are large enough for a device to put several workgroups together, with ragged edges.
#include <fmt/format.h>

#include "support/device_test.h"

namespace lanework::test {
namespace {

using Words = std::vector<uint32_t>;

class LargeDispatch : public DeviceTest {
 protected:
  /// A GPU groups workgroups only if that leaves it enough blocks.
  static uint32_t side() { return is("cuda") ? 1003 : 43; }
  static uint32_t blocks(uint32_t size) { return (side() + size - 1) / size; }
  static uint32_t input(uint32_t i) { return i * 2654435761U >> 20; }

  /// The square `out` from the square `a`, whose last element is missing.
  static Words square(std::string_view declarations, uint32_t width, uint32_t height, std::string_view body) {
    const std::string source = fmt::format(R"(
      @group(0) @binding(0) var<storage, read_write> out: array<u32>;
      @group(0) @binding(1) var<storage> a: array<u32>;
      @group(0) @binding(2) var<uniform> n: u32;
      {}
      @compute @workgroup_size({}, {})
      fn main(@builtin(global_invocation_id) gid: vec3u, @builtin(local_invocation_id) lid: vec3u,
              @builtin(workgroup_id) group: vec3u) {{ {} }})",
                                           declarations, width, height, body);
    Words a(side() * side() - 1);
    for (uint32_t i = 0; i < a.size(); ++i) a[i] = input(i);
    return output_of<uint32_t>(source, a.size() + 1,
                               {{"a", bytes_of(a)}, {"n", bytes_of<uint32_t>({side()})}},
                               {blocks(width), blocks(height)});
  }

  static uint32_t a(uint32_t row, uint32_t column) {
    const uint32_t i = row * side() + column;
    return i + 1 < side() * side() ? input(i) : 0;
  }

  /// How many elements differ from `expected(row, column)`, in every `step`th row from the last.
  template <typename Expected>
  static uint32_t errors(const Words& out, uint32_t step, Expected expected) {
    uint32_t count = 0;
    for (uint32_t row = (side() - 1) % step; row < side(); row += step) {
      for (uint32_t column = 0; column < side(); ++column)
        count += out[row * side() + column] != expected(row, column) ? 1 : 0;
    }
    return count;
  }

  static uint32_t product(uint32_t row, uint32_t column) {
    uint32_t sum = 0;
    for (uint32_t k = 0; k < side(); ++k) sum += a(row, k) * a(k, column);
    return sum;
  }
};
ON_EVERY_DEVICE(LargeDispatch);

TEST_P(LargeDispatch, EachInvocationRunsOnceWithItsOwnIds) {
  for (const auto& [width, height] :
       {std::pair{1U, 1U}, {1U, 64U}, {2U, 4U}, {8U, 8U}, {5U, 3U}, {16U, 16U}}) {
    const Words out = square("", width, height, R"(
      if gid.x >= n || gid.y >= n { return; }
      out[gid.y * n + gid.x] += a[gid.y * n + gid.x] + dot(vec4(lid.xy, group.xy), vec4u(3, 5, 7, 11));)");
    const auto expected = [w = width, h = height](uint32_t y, uint32_t x) {
      return a(y, x) + x % w * 3 + y % h * 5 + x / w * 7 + y / h * 11;
    };
    EXPECT_EQ(errors(out, 1, expected), 0) << width << " by " << height;
  }
}

TEST_P(LargeDispatch, MatrixProduct) {
  const Words out = square("", 8, 8, R"(
    if gid.x >= n || gid.y >= n { return; }
    var sum = 0u;
    for (var k = 0u; k < n; k++) { sum += a[gid.y * n + k] * a[k * n + gid.x]; }
    out[gid.y * n + gid.x] = sum;)");
  EXPECT_EQ(errors(out, 13, product), 0);
}

TEST_P(LargeDispatch, TiledMatrixProduct) {
  const Words out = square(
      "alias Tile = array<array<u32, 16>, 16>; var<workgroup> rows: Tile; var<workgroup> columns: Tile;", 16,
      16, R"(
    var sum = 0u;
    for (var t = 0u; t < n; t += 16) {
      rows[lid.y][lid.x] = select(0, a[gid.y * n + t + lid.x], t + lid.x < n);
      columns[lid.y][lid.x] = a[(t + lid.y) * n + gid.x];
      workgroupBarrier();
      for (var k = 0; k < 16; k++) { sum += rows[lid.y][k] * columns[k][lid.x]; }
      workgroupBarrier();
    }
    if gid.x < n && gid.y < n { out[gid.y * n + gid.x] = sum; })");
  EXPECT_EQ(errors(out, 13, product), 0);
}

TEST_P(LargeDispatch, TransposeThroughATile) {
  const Words out = square("var<workgroup> tile: array<array<u32, 16>, 16>;", 16, 16, R"(
    if gid.x < n && gid.y < n { tile[lid.y][lid.x] = a[gid.y * n + gid.x]; }
    workgroupBarrier();
    let to = group.yx * 16 + lid.xy;
    if all(to < vec2(n)) { out[to.y * n + to.x] = tile[lid.x][lid.y]; })");
  EXPECT_EQ(errors(out, 1, [](uint32_t y, uint32_t x) { return a(x, y); }), 0);
}

}  // namespace
}  // namespace lanework::test
