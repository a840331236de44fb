// What the passes must achieve. That they keep a kernel's meaning is for tests/devices and tests/random to
// show.
#include "passes/cpu/lower.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>

#include "ir/printer.h"
#include "ir/verifier.h"
#include "passes/lowered.h"
#include "passes/pipeline.h"

namespace lanework::passes {
namespace {

using ir::Op;
using test::find;

constexpr VectorUnit kAvx2{.lanes = 8, .registers = 16};

/// As the passes that both devices share leave it.
ir::Module for_gpu(std::string_view declarations, std::string_view body) {
  ir::Module module = test::kernel_of(declarations, "64", body);
  lower(module, {}, Layout::Wgsl);
  ir::verify(module, "the test");
  return module;
}

bool is_checked(const ir::Inst* access) { return !access->operands[1]->is_constant(); }

TEST(Lower, PrintsALoweredKernel) {
  EXPECT_EQ(
      ir::print(for_gpu("fn twice(x: f32) -> f32 { return x * 2; }", "let v = twice(a[lid]); out[0] = v;")),
      R"(@group(0) @binding(0) var<storage> $a.0: array<f32>
@group(0) @binding(1) var<storage, read_write> $out.1: array<f32>

@workgroup_size(64, 1, 1) @barriers(proven_uniform) @form(lowered)
fn main() {
  %lid.1: u32 = input local_invocation_index  // line 5
  %2: u32 = arrayLength $a.0[*4 +0]  // line 5
  %3: bool = lt %lid.1, %2  // line 5
  %4: f32 = read $a.0[*4 +0] %lid.1, %3  // line 5
  %5: f32 = mul %4, 2f  // line 5
  write $out.1[*0 +0] 0u, true, %5  // line 5
  return  // line 5
}
)");
}

TEST(Lower, RemembersTheCallsThatAnInstructionWasInlinedThrough) {
  const ir::Module module = for_gpu("fn g() { out[1] = 2; } fn f() { g(); }", "f();");
  const ir::Origin& origin = find(module, Op::Write).at(0)->origin;
  EXPECT_EQ(module.source->text(origin.call->span).substr(0, 1), "g");
  EXPECT_EQ(module.source->text(origin.call->call->span).substr(0, 1), "f");
  EXPECT_EQ(origin.call->call->call, nullptr);
}

TEST(Lower, UnrollsLoopsToPromoteArrays) {
  const ir::Module module = for_gpu("", R"(
    var sums: array<vec4f, 8>;
    for (var k = 0u; k < n; k++) { for (var i = 0; i < 8; i++) { sums[i] += a[k] * f32(i); } }
    for (var i = 0; i < 8; i++) { out[lid] += dot(sums[i], sums[i]); })");
  EXPECT_EQ(find(module, Op::Loop).size(), 1);
  EXPECT_TRUE(find(module, Op::Clear).empty());
}

TEST(Lower, UnrollsALoopWhoseStartVaries) {
  const ir::Module module = for_gpu("", "for (var i = lid; i < 256; i += 64) { out[i] = 1; }");
  EXPECT_EQ(find(module, Op::Write).size(), 4);
  EXPECT_TRUE(find(module, Op::If).empty());
}

TEST(Lower, SeesAnIncrementThatIsRepeatedBeforeAContinue) {
  const ir::Module module =
      for_gpu("", "var r = 0u; loop { if r >= 3 { break; } if r > n { r++; continue; } out[r] = 1; r++; }");
  EXPECT_TRUE(find(module, Op::Loop).empty());
}

TEST(Lower, DropsOnlyTheChecksThatRangesAndBranchesMakeNeedless) {
  const auto is_read_checked = [](std::string_view body) {
    return is_checked(find(for_gpu("var<workgroup> tile: array<f32, 64>;", body), Op::Read, "tile").at(0));
  };
  EXPECT_FALSE(is_read_checked("out[0] = tile[63 - lid];"));
  EXPECT_TRUE(is_read_checked("out[0] = tile[lid + 1];"));
  EXPECT_FALSE(is_read_checked("if lid < 63 { out[0] = tile[lid + 1]; }"));
  EXPECT_TRUE(is_read_checked("if lid <= 63 { out[0] = tile[lid + 1]; }"));
  EXPECT_FALSE(is_read_checked("if n >= 64 { return; } out[0] = tile[n];"));
  EXPECT_TRUE(is_read_checked("if i32(n) >= 64 { return; } out[0] = tile[i32(n)];"));
  EXPECT_FALSE(
      is_read_checked("for (var i = 0; i < min(i32(n), 64); i++) { out[i] += tile[i] * a[i] * a[i + 1]; }"));
}

TEST(Lower, ReadsAgainAfterAWriteOrABarrier) {
  const auto reads = [](std::string_view between) {
    const std::string body = "let x = out[n];" + std::string(between) + "out[lid] = x * out[n];";
    return find(for_gpu("", body), Op::Read, "out").size();
  };
  EXPECT_EQ(reads(""), 1);
  EXPECT_EQ(reads("out[lid] = 1;"), 2);
  EXPECT_EQ(reads("storageBarrier();"), 2);
}

TEST(Lower, CopiesLargeValuesInLoops) {
  const ir::Module module =
      for_gpu("", "var x: array<f32, 4000>; x[n] = 1; var y = x; y[lid] = 2; out[0] = x[lid] + y[n];");
  EXPECT_LT(find(module, Op::Write).size(), 10);
}

TEST(Lower, KeepsOneCopyOfAConstantTable) {
  const ir::Module module =
      for_gpu("const t = array(1f, 2, 3, 5, 8, 13);", "out[0] = t[lid] + t[n] + t[n + 1];");
  EXPECT_EQ(std::ranges::count(module.variables, ir::Space::Constant, &ir::Variable::space), 1);
}

TEST(Lower, DoesNotDoubleALoopNestAtEachLevel) {
  std::string body = "out[lid] += 1;";
  for (int level = 0; level < 12; ++level)
    body = "{ var i = 0; loop {" + body + "i++; if i >= 2 { break; } } }";
  EXPECT_LT(find(for_gpu("", body), Op::Write).size(), 200);
}

TEST(LowerForCpu, FusesUnlessStrict) {
  for (const bool strict : {false, true}) {
    const CpuKernel kernel =
        lower_for_cpu(test::kernel_of("", "64", "out[lid] -= a[lid] * a[0];"), {.strict = strict}, kAvx2);
    EXPECT_EQ(find(kernel.usual().module, Op::Fma).size(), strict ? 0 : 1);
  }
}

TEST(LowerForCpu, MergesStridedAccessesButNotThoseOfAStencil) {
  const auto widest_read = [](std::string_view index) {
    ir::Module module = test::kernel_of(
        "", "64", "let i = " + std::string(index) + "; out[lid] = a[i] + a[i + 1] + a[i + 2] + a[i + 3];");
    const CpuKernel kernel = lower_for_cpu(std::move(module), {}, kAvx2);
    size_t widest = 0;
    for (const ir::Inst* read : find(kernel.usual().module, Op::Read, "a"))
      widest = std::max(widest, read->results.size());
    return widest;
  };
  EXPECT_EQ(widest_read("gid.x * 4"), 4);
  EXPECT_EQ(widest_read("gid.x"), 1);
}

TEST(LowerForCpu, MergesTinyWorkgroupsThatShareNothing) {
  ir::Module alone = test::kernel_of("", "1", "out[gid.x] = a[gid.x];");
  const GangPlan plan = lower_for_cpu(std::move(alone), {}, kAvx2).usual().plan;
  EXPECT_GE(plan.lanes, kAvx2.lanes);
  EXPECT_GE(plan.merged_workgroups, plan.lanes);

  ir::Module sharing = test::kernel_of("var<workgroup> w: f32;", "2",
                                       "if lid == 0 { w = 1; } workgroupBarrier(); out[gid.x] = w;");
  EXPECT_EQ(lower_for_cpu(std::move(sharing), {}, kAvx2).usual().plan.merged_workgroups, 1);
}

}  // namespace
}  // namespace lanework::passes
