// What the cpu pipeline makes of small, typical kernels. tests/runtime/cpu/fast_version_test.cpp runs their
// like.
#include <gtest/gtest.h>

#include <algorithm>

#include "passes/cpu/lower.h"
#include "passes/cpu/reach.h"
#include "passes/cpu/reductions.h"
#include "passes/evaluated.h"
#include "passes/loops.h"
#include "passes/lowered.h"

namespace lanework::passes {
namespace {

using ir::Op;
using test::find;

CpuKernel lowered(std::string_view size, std::string_view body, std::string_view declarations = "",
                  uint32_t lanes = 0) {
  return lower_for_cpu(test::kernel_of(declarations, size, body), {.lanes = lanes},
                       {.lanes = 8, .registers = 16});
}

size_t count_checks(const ir::Module& module) {
  size_t count = 0;
  for (const Op op : {Op::Read, Op::Write})
    count += std::ranges::count_if(
        find(module, op), [](const ir::Inst* access) { return !access->operands[1]->is_constant(); });
  return count;
}

/// A letter for each of eight workgroups: F if the fast version would take it.
std::string takers(const CpuKernel& kernel, uint32_t n, int64_t a_length, int64_t out_length) {
  std::string letters;
  for (int64_t id = 0; id < 8; ++id) {
    const test::Dispatch dispatch{
        {id}, {id}, {8, 1, 1}, {static_cast<int32_t>(n)}, {4 * a_length, 4 * out_length, 4}};
    letters += test::holds(*kernel.fast->precondition, dispatch) ? 'F' : '-';
  }
  return letters;
}

TEST(Speculate, TakesJustTheWorkgroupsThatStayInside) {
  const CpuKernel kernel =
      lowered("16", "if gid.x >= n { return; } out[gid.x] = a[gid.x - 1] + a[gid.x + 1];");
  ASSERT_TRUE(kernel.fast);
  EXPECT_EQ(count_checks(kernel.fast->module), 0);
  EXPECT_TRUE(find(kernel.fast->module, Op::If).empty());
  EXPECT_EQ(takers(kernel, 128, 129, 128), "-FFFFFFF");
  EXPECT_EQ(takers(kernel, 127, 129, 128), "-FFFFFF-");
  EXPECT_EQ(takers(kernel, 128, 128, 128), "-FFFFFF-");
  EXPECT_EQ(takers(kernel, 128, 129, 63), "-FF-----");
  EXPECT_EQ(takers(kernel, 0, 129, 128), "--------");
  EXPECT_EQ(takers(kernel, UINT32_MAX, 129, 128), "-FFFFFFF");
}

TEST(Speculate, DropsClampsAndBorderTests) {
  const CpuKernel kernel = lowered("16", R"(
    let x = i32(gid.x);
    if x == 40 { out[x] = 0; return; }
    out[x] = a[clamp(x - 2, 0, i32(n) - 1)] * 2 + a[x] * 3;)");
  ASSERT_TRUE(kernel.fast);
  for (const Op op : {Op::Min, Op::Max, Op::If}) EXPECT_TRUE(find(kernel.fast->module, op).empty());
  EXPECT_EQ(takers(kernel, 110, 128, 128), "-F-FFFF-");
  EXPECT_EQ(takers(kernel, 109, 128, 128), "-F-FFF--");
  EXPECT_EQ(takers(kernel, 0x80000010, 128, 128), "--------");
}

TEST(Speculate, CountsALoopsTrips) {
  const CpuKernel kernel = lowered("16", R"(
    var sum = 0.0;
    var at = gid.x;
    for (var k = 0u; k < n; k += 2) { sum += a[at]; at += 100; }
    out[gid.x] = sum;)");
  ASSERT_TRUE(kernel.fast);
  EXPECT_EQ(count_checks(kernel.fast->module), 0);
  EXPECT_EQ(takers(kernel, 6, 328, 128), "FFFFFFFF");
  EXPECT_EQ(takers(kernel, 6, 327, 128), "FFFFFFF-");
  EXPECT_EQ(takers(kernel, 7, 328, 128), "F-------");
  EXPECT_EQ(takers(kernel, UINT32_MAX, 1 << 30, 128), "--------") << "this loop never ends";
}

TEST(Speculate, RefusesAProductThatWrapsRoundIntoTheBuffer) {
  const CpuKernel kernel = lowered("16", "out[gid.x] = a[gid.x * n];");
  EXPECT_EQ(takers(kernel, 3, 382, 128), "FFFFFFFF");
  for (const uint32_t stride : {0x80000000U, 0x11111112U, UINT32_MAX})
    EXPECT_EQ(takers(kernel, stride, 1000, 128), "--------");
}

TEST(Speculate, DoesNotFollowALongChain) {
  const auto depth_after = [](int steps) {
    std::string body = "var x = gid.x;";
    for (int i = 0; i < steps; ++i) body += "x = u32(i32(x * n + 7) / i32(n));";
    const CpuKernel kernel = lowered("16", body + "out[gid.x] = a[x];");
    uint32_t depth = 0;
    Precondition precondition = *kernel.fast->precondition;
    for (const auto& [nodes, gap] : precondition.requirements())
      depth = std::max(depth, Quantity(precondition, nodes.first).depth());
    return depth;
  };
  EXPECT_GT(depth_after(2), 10);
  EXPECT_LT(depth_after(200), 300);
}

TEST(Arrange, MergesNarrowWorkgroupsThatShareNothing) {
  EXPECT_GE(lowered("1", "out[gid.x] = a[gid.x];").usual().plan.merged_workgroups, 8);
  EXPECT_EQ(
      lowered("2", "shared_word = a[gid.x]; out[gid.x] = shared_word;", "var<workgroup> shared_word: f32;")
          .usual()
          .plan.merged_workgroups,
      1);
}

TEST(Arrange, PutsLanesAlongTheAxisThatMemoryFollows) {
  EXPECT_TRUE(lowered("16, 16", "out[gid.x * n + gid.y] = a[gid.x * n + gid.y];").usual().plan.runs_along_y);
  EXPECT_FALSE(lowered("16, 16", "out[gid.y * n + gid.x] = a[gid.y * n + gid.x];").usual().plan.runs_along_y);
}

TEST(Regroup, LeavesNoMultiplicationForEachLaneInALoop) {
  const CpuKernel kernel = lowered("64", R"(
    var sum = 0.0;
    for (var k = 0u; k < n; k++) { sum += a[(gid.x + k) * n]; }
    out[gid.x] = sum;)",
                                   "", 8);
  const ir::Module& module = kernel.usual().module;
  const LoopNest nesting(module);
  const Shapes shapes = Shapes::of_gang(module, 8);
  const std::vector<const ir::Inst*> products = find(module, Op::Mul);
  const auto is_for_each_lane = [&](const ir::Inst* product) {
    return shapes.of(product->result()).is_varying();
  };
  EXPECT_TRUE(std::ranges::any_of(products, is_for_each_lane));
  for (const ir::Inst* product : products)
    EXPECT_FALSE(is_for_each_lane(product) && nesting.loop_of(*product));
}

TEST(Unroll, ReadsARowFourElementsAtATime) {
  const CpuKernel kernel = lowered("64", R"(
    var sum = 0.0;
    for (var k = 0u; k < n; k++) { sum += a[gid.x * n + k]; }
    out[gid.x] = sum;)",
                                   "", 8);
  EXPECT_TRUE(std::ranges::any_of(find(kernel.usual().module, Op::Read, "a"),
                                  [](const ir::Inst* read) { return read->results.size() == 4; }));
}

TEST(Distribute, LeavesNoLoopMoreSumsThanRegisters) {
  const CpuKernel kernel = lowered("64", R"(
    var sums: array<f32, 24>;
    for (var k = 0u; k < n; k++) { for (var i = 0u; i < 24; i++) { sums[i] += a[k + i * 64 + gid.x] * a[k]; } }
    for (var i = 0u; i < 24; i++) { out[gid.x + i * 64] = sums[i]; })",
                                   "", 8);
  const std::vector<const ir::Inst*> loops = find(kernel.usual().module, Op::Loop);
  EXPECT_GE(loops.size(), 2);
  for (const ir::Inst* loop : loops) EXPECT_LE(loop->results.size(), 16);
}

TEST(Merge, GroupsAVectorWithTheMemberAfterIt) {
  const CpuKernel kernel =
      lowered("64", "let b = bodies[gid.x]; out[gid.x] = length(b.position) * b.mass;", R"(
    struct Body { position: vec3f, mass: f32 }
    @group(0) @binding(3) var<storage> bodies: array<Body>;)");
  const std::vector<const ir::Inst*> reads = find(kernel.usual().module, Op::Read, "bodies");
  ASSERT_EQ(reads.size(), 1);
  EXPECT_EQ(reads[0]->results.size(), 4);
}

TEST(Interleave, SeesThroughExpandedMathAndFusedMultiplies) {
  const CpuKernel kernel = lowered("64", "y[gid.x] = tanh(x[gid.x] * f32(n) + x[gid.x % n]);", R"(
    @group(0) @binding(3) var<storage> x: array<vec4f>;
    @group(0) @binding(4) var<storage, read_write> y: array<vec4f>;)");
  EXPECT_TRUE(find(kernel.usual().module, Op::Write, "y").at(0)->is_interleaved);
}

TEST(Reach, EndsAfterTheLastInvocationThatMayAct) {
  const auto reach = [](const std::string& condition) {
    const CpuKernel kernel = lowered("64", "if " + condition + " { out[lid] = 1; }");
    const Reach found = reach_of(kernel.general.module, *find(kernel.general.module, Op::If).at(0));
    return std::to_string(found.fixed) + (found.limit ? ", or a limit" : "");
  };
  EXPECT_EQ(reach("lid < 20"), "20");
  EXPECT_EQ(reach("lid <= 20"), "21");
  EXPECT_EQ(reach("lid == 0"), "1");
  EXPECT_EQ(reach("lid * 4 < 30"), "8");
  EXPECT_EQ(reach("lid - 8 < 4"), "12");
  EXPECT_EQ(reach("lid < n"), "64, or a limit");
  EXPECT_EQ(reach("lid > n"), "64");
}

TEST(Reductions, AreBuffersThatOnlyOneKindOfAtomicTouches) {
  const auto count = [](std::string_view body) {
    const CpuKernel kernel =
        lowered("64", body, "@group(0) @binding(3) var<storage, read_write> bins: array<atomic<u32>>;");
    return find_reductions(kernel.source.module).size();
  };
  EXPECT_EQ(count("atomicAdd(&bins[lid], 1); atomicSub(&bins[n % arrayLength(&bins)], 2);"), 1);
  EXPECT_EQ(count("atomicMax(&bins[lid], n);"), 1);
  EXPECT_EQ(count("atomicAdd(&bins[lid], 1); atomicMax(&bins[n], 2);"), 0);
  EXPECT_EQ(count("out[atomicAdd(&bins[lid], 1)] = 1;"), 0);
  EXPECT_EQ(count("atomicAdd(&bins[lid], 1); out[0] = f32(atomicLoad(&bins[0]));"), 0);
  EXPECT_EQ(count("atomicAdd(&bins[lid], 1); atomicStore(&bins[0], 0);"), 0);
}

/// The kinds of what the fast version reads from `w`, at the half-word `i` or the even byte `b`.
std::string reads_of(std::string_view value) {
  const CpuKernel kernel =
      lowered("16", "let i = gid.x + n; let b = i * 18; out[gid.x] = f32(" + std::string(value) + ");",
              "@group(0) @binding(3) var<storage> w: array<u32>;"
              "fn half(b: u32) -> u32 { return select(w[b / 4] & 0xffff, w[b / 4] >> 16, (b & 2) != 0); }");
  std::string kinds;
  for (const ir::Inst* read : find(kernel.fast->module, Op::Read, "w")) {
    for (const ir::Value* result : read->results) kinds += result->type->size == 2 ? 'h' : 'w';
    kinds += ';';
  }
  return kinds;
}

TEST(NarrowReads, ReadTheHalfThatAnAddressNames) {
  EXPECT_EQ(reads_of("(w[i / 2] >> (i % 2 * 16)) & 0xffff"), "h;");
  EXPECT_EQ(reads_of("unpack2x16float(w[n + i / 2])[i % 2]"), "h;");
  EXPECT_EQ(reads_of("extractBits(w[b >> 2], (b & 2) * 8, 16)"), "h;");
  EXPECT_EQ(reads_of("select(w[i / 2] & 0xffff0000, w[i / 2] << 16, (i & 1) == 0)"), "h;");
  EXPECT_EQ(reads_of("half(b) + half(b + 2) * 3 + half(b + 4) * 5 + half(b + 6) * 7"), "ww;");
}

}  // namespace
}  // namespace lanework::passes
