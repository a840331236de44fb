// Which workgroup variables keep their zeroing. tests/devices/zeroing_test.cpp runs kernels that need it.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "passes/cpu/lower.h"
#include "passes/gpu/lower.h"
#include "passes/lowered.h"

namespace lanework::passes {
namespace {

/// Of the variable `t`, in a workgroup of 16 x 4. Both layouts must agree.
bool needs_zeroing(std::string_view type, std::string_view body) {
  const auto verdict = [&](auto lower) {
    ir::Module module = test::kernel_of(fmt::format("var<workgroup> t: {};", type), "16, 4",
                                        fmt::format("let x = lid % 16; let y = lid / 16; {}", body));
    lower(module);
    for (const ir::Variable* variable : module.variables) {
      if (variable->name == "t") return variable->needs_zeroing;
    }
    ADD_FAILURE() << "the variable is gone";
    return true;
  };
  const bool on_gpu = verdict([](ir::Module& module) { lower_for_gpu(module, {}); });
  EXPECT_EQ(on_gpu, verdict([](ir::Module& module) {
              module = lower_for_cpu(std::move(module), {}, {.lanes = 8, .registers = 16}).source.module;
            }))
      << body;
  return on_gpu;
}

constexpr std::string_view kRow = "array<f32, 64>";

TEST(Zeroing, GoesWhereAllIsWrittenBeforeABarrier) {
  EXPECT_FALSE(needs_zeroing("array<f32, 5000>", R"(
    for (var i = lid; i < 5000; i += 64) { t[i] = a[i]; }
    workgroupBarrier();
    out[gid.x] = t[n];)"));
  EXPECT_FALSE(needs_zeroing("array<atomic<u32>, 64>", R"(
    atomicStore(&t[lid], 0);
    workgroupBarrier();
    out[gid.x] = f32(atomicAdd(&t[u32(a[lid])], 1));)"));
  EXPECT_FALSE(
      needs_zeroing("array<vec3f, 64>", "t[lid] = vec3(a[0]); workgroupBarrier(); out[lid] = t[n].z;"));
}

TEST(Zeroing, GoesWhereBothSidesOfABranchWrite) {
  EXPECT_FALSE(needs_zeroing(kRow, R"(
    if gid.x < n { t[lid] = a[gid.x]; } else { t[lid] = 1; }
    workgroupBarrier();
    out[gid.x] = t[63 - lid];)"));
}

TEST(Zeroing, GoesWherePaddingIsNeverRead) {
  EXPECT_FALSE(needs_zeroing("array<array<f32, 17>, 16>", R"(
    if n == 7 { return; }
    for (var step = 0u; step < n; step++) {
      for (var row = y; row < 16; row += 4) { t[row][x] = a[step + row]; }
      workgroupBarrier();
      for (var k = 0u; k < 16; k++) { for (var j = 0u; j < n; j++) { out[j] += t[x][k] * t[k][y]; } }
      workgroupBarrier();
    })"));
}

TEST(Zeroing, GoesWhereAFewWriteWhatIsRead) {
  EXPECT_FALSE(needs_zeroing("array<f32, 66>", R"(
    t[lid + 1] = a[gid.x];
    if lid == 0 { t[0] = a[n]; } else if lid == 63 { t[65] = a[n + 1]; }
    workgroupBarrier();
    out[gid.x] = t[lid] + t[lid + 2];)"));
  EXPECT_FALSE(needs_zeroing(kRow, R"(
    if lid % 32 == 0 { t[lid / 32] = a[gid.x]; }
    workgroupBarrier();
    if lid < 2 && gid.x < n { out[gid.x] = t[lid]; })"));
  EXPECT_FALSE(needs_zeroing("f32", "if lid == 0 { t = a[n]; } out[lid] = workgroupUniformLoad(&t);"));
}

TEST(Zeroing, GoesWhereEachReadsItsOwn) {
  EXPECT_FALSE(
      needs_zeroing(kRow, "t[lid] = 1; for (var i = 0u; i < n; i++) { t[lid] *= a[i]; } out[lid] = t[lid];"));
}

TEST(Zeroing, StaysWhereAWriteMayNotHappen) {
  for (const char* write : {
           "if gid.x < n { t[lid] = 1; }",
           "if lid != 40 { t[lid] = 1; }",
           "for (var i = 0u; i < n; i++) { t[lid] = 1; }",
           "for (var i = lid; i < n; i += 64) { t[i] = 1; }",
           "t[lid + n] = 1;",
           "t[lid & 62] = 1;",
           "if n == 0 { t[lid] = 1; workgroupBarrier(); }",
           "if a[lid] > 0 { t[lid] = 1; } else { t[63 - lid] = 1; }",
           "t[select(lid, 0u, a[lid] > 0)] = 1;",
           "loop { if a[lid] > 0 { break; } t[lid] = 1; break; }",
       }) {
    EXPECT_TRUE(needs_zeroing(kRow, fmt::format("{} workgroupBarrier(); out[lid] = t[lid];", write)))
        << write;
  }
}

TEST(Zeroing, StaysWhereAReadMayComeFirst) {
  EXPECT_TRUE(needs_zeroing(kRow, "t[lid] += 1; workgroupBarrier(); out[lid] = t[n];"));
  EXPECT_TRUE(needs_zeroing(kRow, "t[lid] = 1; storageBarrier(); out[lid] = t[lid ^ 1];")) << "a race";
  EXPECT_TRUE(
      needs_zeroing("atomic<u32>", "atomicAdd(&t, 1); workgroupBarrier(); out[0] = f32(atomicLoad(&t));"));
  EXPECT_TRUE(needs_zeroing("array<vec2f, 64>", "t[lid].x = 1; workgroupBarrier(); out[lid] = t[n].y;"));
}

TEST(Zeroing, StaysWhereALaterTripReadsFurther) {
  for (const char* end : {"n", "2000"}) {
    EXPECT_TRUE(needs_zeroing("array<f32, 2000>", fmt::format(R"(
      for (var i = lid; i < 1999; i += 64) {{ t[i] = 1; }}
      workgroupBarrier();
      for (var i = 0u; i < {}; i++) {{ out[lid] += t[i]; }})",
                                                              end)));
  }
}

}  // namespace
}  // namespace lanework::passes
