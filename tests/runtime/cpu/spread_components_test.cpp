// Random variations on a tiled product of vectors, which is the kind of kernel whose components are spread.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <random>

#include "passes/cpu/lower.h"
#include "support/fenced_kernel.h"

namespace lanework {
namespace {

// Each treats the components unalike, or crosses between them, in some way. None has a race.
constexpr auto kStatements = std::to_array<const char*>({
    "v = v.wzyx;",
    "v = vec4(v.x, v.x, v.z, sum.y);",
    "v += vec4<T>(1, 2, 3, 4);",
    "v = max(v, a[(id.x * 7 + t) % 300]);",
    "v = select(v, sum, v < vec4<T>(9));",
    "if v.y > 7 { v = min(v, sum.yxwz); } else if own % 3 == 0 { v += sum; }",
    "v[own % 4] = v[(own + t) % 5];",
    "for (var i = 0u; i < own % 3; i++) { v = max(v.yzwx, sum); if v.x == 3 { break; } }",
    "switch own % 3 { case 0: { v = sum; } case 1: { v.z = 5; } default: { v += v; } }",
    "tile[own] = v; v = vec4(tile[own].w, tile[own].x, tile[own].y, 1);",
    "tile[own] = v; tile[own].y = 6; v = tile[own];",
    "tile[own].z = 2; tile[own] = v; v.x = tile[own].z;",
    "tile[own] = v; tile[own][t % 4] = 3; v += tile[own][(own + t) % 4];",
    "tile[own + p.x] = v; v += tile[own + p.x];",
    "flat[4 * own] = v.x; flat[4 * own + 1] = v.y; flat[4 * own + 2] = v.z; flat[4 * own + 3] = v.w;"
    "v.x += flat[4 * own + 2];",
    "if own == t { other[group.x * 3 + t] = v.w; }",
});

std::string random_kernel(std::mt19937& random) {
  const auto some_statements = [&] {
    std::string text;
    for (uint32_t left = random() % 3; left != 0; --left) text += kStatements[random() % kStatements.size()];
    return text;
  };
  const std::array widths{8, 8, 8, 16, 4, 6};
  const int width = widths[random() % widths.size()];
  const char* scalar = std::array{"u32", "f32", "f16"}[random() % 3];
  const std::string before = some_statements();
  const std::string after = some_statements();
  return fmt::format(R"(enable f16; alias T = {0}; const W = {1}u;
    @group(0) @binding(0) var<storage> words: array<vec4u>;
    @group(0) @binding(1) var<storage> a: array<vec4<T>>;
    @group(0) @binding(2) var<storage, read_write> out: array<vec4<T>>;
    @group(0) @binding(3) var<storage, read_write> other: array<T>;
    @group(0) @binding(4) var<uniform> p: vec4u;
    var<workgroup> tile: array<vec4<T>, W * 4>;
    var<workgroup> flat: array<T, W * 16>;
    @compute @workgroup_size(W, 4)
    fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_id) local: vec3u,
            @builtin(local_invocation_index) own: u32, @builtin(workgroup_id) group: vec3u) {{
      _ = &a; _ = &other;
      var sum = vec4<T>();
      for (var t = 0u; t < p.y; t++) {{
        var v = vec4<T>(words[(t * 4 + id.y) * 40 + id.x - 1] % 16);
        {2}
        tile[own] = v;
        workgroupBarrier();
        for (var k = 0u; k < p.z; k++) {{
          let left = tile[local.y * W + k % 4];
          sum += tile[local.x] * left.x + tile[W + local.x] * left.y;
          sum += tile[2 * W + local.x] * left.z + tile[3 * W + local.x] * left.w;
        }}
        sum = min(sum, vec4<T>(30000)) % 17;
        workgroupBarrier();
      }}
      var v = sum; let t = p.y - 1; {3}
      out[id.y * 5 * W + id.x] = v;
    }})",
                     scalar, width, before, after);
}

bool is_spread(const std::string& source, const passes::VectorUnit& unit) {
  const ir::CompileOptions options{.strict = true};
  return passes::lower_for_cpu(test::read_program(source)->make_kernel({}, {}), options, unit)
      .usual()
      .plan.spreads_components;
}

TEST(SpreadComponents, GiveWhatTheInterpreterGives) {
  constexpr uint32_t kPrograms = 24;
  static uint32_t seed = 0;  // Each round of --gtest_repeat goes on with new ones.
  uint32_t spread = 0;
  for (uint32_t program = 0; program < kPrograms; ++program) {
    std::mt19937 random(++seed);
    const std::string source = random_kernel(random);
    spread += is_spread(source, {.lanes = 16, .registers = 32}) ? 1 : 0;

    // The buffers end inside the grid, and `a` has small finite numbers in any of the types.
    std::vector<uint32_t> words(size_t{4} * (420 + random() % 80));
    for (uint32_t& word : words) word = random();
    std::vector<uint32_t> a(size_t{4} * 140);
    for (uint32_t& word : a) word = (random() & 0x03000300) | 0x40004000;
    const test::Buffers given{{"words", test::bytes_of(words)},
                              {"a", test::bytes_of(a)},
                              {"out", test::bytes_of(std::vector<uint32_t>(size_t{4} * 150))},
                              {"other", test::bytes_of(std::vector<uint32_t>(12))},
                              {"p", test::bytes_of(std::vector<uint32_t>{1000, 3, 5, 0})}};
    const test::Buffers expected = test::FencedKernel("interp", source, {.strict = true}).run(given, {5});
    for (const std::string& set : test::instruction_sets()) {
      ASSERT_TRUE(test::FencedKernel("cpu:" + set, source, {.strict = true}).run(given, {5}) == expected)
          << set << ", seed " << seed << "\n"
          << source;
    }
  }
  EXPECT_GT(spread, 0U) << "the cost estimate chose to spread none";
}

}  // namespace
}  // namespace lanework
