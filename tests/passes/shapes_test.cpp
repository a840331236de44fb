#include "passes/cpu/shapes.h"

#include <gtest/gtest.h>

#include "passes/cpu/lower.h"
#include "passes/lowered.h"

namespace lanework::passes {
namespace {

/// The shape of the index of a kernel's first read of `a`, over eight lanes. A lane is a letter for its class
/// and its offset; a `?` marks a guard.
std::string shape_of(std::string_view body, std::string_view size = "64") {
  constexpr uint32_t kLanes = 8;
  const CpuKernel kernel = lower_for_cpu(test::kernel_of("", size, body), {.lanes = kLanes}, {.lanes = 4});
  const ir::Module& module = kernel.general.module;
  const Shapes shapes = Shapes::of_gang(module, kLanes);
  const ir::Value* index = test::find(module, ir::Op::Read, "a").at(0)->operands[0];
  const Shape shape = shapes.of(index);
  if (shapes.is_uniform(index)) return "uniform";
  if (shape.is_varying()) return "varying";
  std::string text;
  for (const auto& [leader, offset] : shape.pattern->lanes)
    text += static_cast<char>('a' + leader) + std::to_string(offset) + " ";
  return text + (shape.guarded ? "?" : "!");
}

std::string shape_of_index(const std::string& index, std::string_view size = "64") {
  return shape_of("out[lid] = a[" + index + "];", size);
}

TEST(Shapes, FindsStridesAndOtherFixedPatterns) {
  EXPECT_EQ(shape_of_index("n * 3"), "uniform");
  EXPECT_EQ(shape_of_index("lid / 8 * n"), "uniform");
  EXPECT_EQ(shape_of_index("gid.x + n"), "a0 a1 a2 a3 a4 a5 a6 a7 !");
  EXPECT_EQ(shape_of_index("n - 2 * gid.x"), "a0 a-2 a-4 a-6 a-8 a-10 a-12 a-14 !");
  EXPECT_EQ(shape_of_index("(lid / 2) * 32 + (lid & 1) * 8"), "a0 a8 a32 a40 a64 a72 a96 a104 !");
  EXPECT_EQ(shape_of_index("lid ^ 3"), "a0 a-1 a-2 a-3 a4 a3 a2 a1 !");
}

TEST(Shapes, GivesEachRowOfAGangAClass) {
  EXPECT_EQ(shape_of_index("gid.y * n + gid.x", "4, 4"), "a0 a1 a2 a3 e0 e1 e2 e3 !");
}

TEST(Shapes, GuardsWhatIsOnlyLikely) {
  EXPECT_EQ(shape_of_index("(i32(n) + i32(lid) * 4) / 4"), "a0 a1 a2 a3 a4 a5 a6 a7 ?");
  EXPECT_EQ(shape_of_index("gid.x % n"), "a0 a1 a2 a3 a4 a5 a6 a7 ?");
  EXPECT_EQ(shape_of_index("gid.x / n"), "a0 a0 a0 a0 a0 a0 a0 a0 ?");
  EXPECT_EQ(shape_of_index("clamp(i32(gid.x) - 1, 0, i32(n))"), "a0 a1 a2 a3 a4 a5 a6 a7 ?");
}

TEST(Shapes, GivesUpOnWhatHasNoPattern) {
  EXPECT_EQ(shape_of_index("gid.x * n"), "varying");
  EXPECT_EQ(shape_of_index("u32(out[lid])"), "varying");
}

TEST(Shapes, KeepsAPatternInsideADivergentLoopButNotAfterIt) {
  EXPECT_EQ(shape_of("for (var i = lid; i < n; i += 64) { out[i] = a[i]; }"), "a0 a1 a2 a3 a4 a5 a6 a7 !");
  EXPECT_EQ(shape_of("var i = 0u; while i + lid < n { i++; } out[lid] = a[i];"), "varying");
  EXPECT_EQ(shape_of("var i = 0u; while i * i < n { i++; } out[lid] = a[i];"), "uniform");
}

}  // namespace
}  // namespace lanework::passes
