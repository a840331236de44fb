// Kernels that aim at the edges of the cpu device's fast paths, compared with the interpreter.
#include <gtest/gtest.h>

#include <numeric>

#include "support/run.h"

namespace lanework {
namespace {

/// `a` counts up from 1; `p` holds the parameters. Each invocation owns eight words of `out`, from `mine`.
class Gang : public testing::Test {
 protected:
  static void compare(const std::string& declarations, const std::string& size, const std::string& body,
                      const std::vector<std::vector<uint32_t>>& parameter_sets, Workgroups workgroups = {3}) {
    const Module module = Module::from_wgsl(R"(
      @group(0) @binding(0) var<storage> a: array<u32>;
      @group(0) @binding(1) var<storage, read_write> out: array<u32>;
      @group(0) @binding(2) var<storage> p: array<u32>;
    )" + declarations + "@compute @workgroup_size(" +
                                            size + R"()
      fn main(@builtin(global_invocation_id) gid: vec3u, @builtin(local_invocation_index) lid: u32,
              @builtin(global_invocation_index) flat: u32) {
        let mine = flat * 8; _ = p[0];)" + body +
                                            "}");
    std::vector<uint32_t> counting(201);
    std::iota(counting.begin(), counting.end(), 1);
    for (const std::vector<uint32_t>& parameters : parameter_sets) {
      test::Buffers buffers{{"a", test::bytes_of(counting)},
                            {"out", test::Bytes(size_t{4} * 4099)},
                            {"p", test::bytes_of(parameters)}};
      if (module.bindings().size() > 3) buffers[module.bindings()[3].name] = buffers["a"];
      const auto output = [&](const char* device, uint32_t lanes) {
        return test::values_of<uint32_t>(
            test::run(Device(device), module, buffers, workgroups, {.lanes = lanes}).at("out"));
      };
      const std::vector<uint32_t> expected = output("interp", 0);
      ASSERT_NE(expected, std::vector<uint32_t>(expected.size()));
      for (const uint32_t lanes : {0, 1, 4, 32})
        EXPECT_EQ(output("cpu", lanes), expected) << lanes << " lanes, p[0] = " << parameters[0];
    }
  }
};

TEST_F(Gang, GuardsFailWhereAPatternWrapsOrChangesSign) {
  compare("", "32", R"(
    let x = gid.x * 4 + p[0];
    out[mine] = a[x / 4] + 1;
    out[mine + 1] = a[i32(x) / 4 + 50];
    out[mine + 2] = a[(x >> 2) - 0x3FFFFFF0];
    out[mine + 3] = a[i32(gid.x + p[0]) % i32(p[1]) + 40];
    out[mine + 4] = a[(gid.x + p[0]) / p[1] % 100];
    out[mine + 5] = a[clamp(i32(gid.x + p[0]), 0, i32(p[1]))];
    out[mine + 6] = a[select(gid.x, 7u, gid.x + p[0] < p[1])];
    out[mine + 7] = u32(i32(x) <= i32(p[1])) + 2 * u32(x == p[1]);)",
          {{0, 40}, {3, 0}, {0xFFFFFFF3, 19}, {0x7FFFFFF5, 0xFFFFFFFF}, {0xFFFFFFC0, 0xFFFFFFE0}});
}

TEST_F(Gang, AnInvocationOfAPaddedRowTakesEffectOnce) {
  for (const char* size : {"3, 5", "12, 12", "20, 2", "7, 3, 2"}) {
    compare("var<workgroup> tile: array<u32, 144>;", size, R"(
      tile[lid] += a[gid.y * p[0] + gid.x];
      workgroupBarrier();
      var own = array<u32, 3>();
      for (var i = 0u; i < gid.x % 5; i++) { own[i % 3] += tile[(lid + i) % 15]; }
      out[mine] += own[gid.y % 3] + 1;)",
            {{0}, {13}});
  }
}

TEST_F(Gang, AFlattenedBranchReadsNothingOutsideItsBuffer) {
  compare("", "64", R"(
    let i = gid.x + p[0];
    if i < p[1] { out[mine] = a[i] + 1; } else { out[mine] = 7; }
    var v = 1u;
    if i < 100 { v = a[2 * i]; }
    if gid.x % 3 != 0 { v += a[i - 1]; }
    out[mine + 1] = v;)",
          {{0, 150}, {100, 201}, {100, 250}, {0xFFFFFFF0, 90}});
}

TEST_F(Gang, InactiveLanesMayPointAnywhere) {
  compare("var<workgroup> tile: array<u32, 8>;", "4, 8", R"(
    let i = gid.y * p[0] + gid.x % 4;
    if i < 8 { tile[i] = lid + 1; }
    workgroupBarrier();
    if i < 8 { out[mine] = tile[i]; }
    let far = lid * 1000000 - p[1];
    if far < 8 { out[mine + 1] = tile[far]; }
    if i < arrayLength(&a) { out[mine + 2] = a[i]; })",
          {{4, 0}, {0x30000000, 5000000}, {0xC0000001, 30999999}});
}

TEST_F(Gang, GathersFromARowThatMayNotExist) {
  compare("@group(0) @binding(3) var<storage> rows: array<array<vec2u, 4>>;", "16",
          "out[mine] = 1 + rows[20][a[lid] % 5].x; out[mine + 1] = rows[100000000][a[lid] % 4].y;"
          "let pair = rows[25][a[lid] % 4]; out[mine + 2] = pair.x + pair.y;",
          {{0}});
}

TEST_F(Gang, VectorsSurviveASlowPath) {
  compare(
      "@group(0) @binding(3) var<storage> columns: array<mat3x4f>;", "16, 12",
      "out[flat] = bitcast<u32>(columns[3][(gid.y + p[0] * 4) % 4][0]) * 3 + u32(gid.x * 4 % 3 == 1) * 9;",
      {{0}});
}

TEST_F(Gang, MergedAccessesMayStraddleTheEnds) {
  compare("", "16", R"(
    let i = gid.x * 4 + p[0];
    let o = gid.x * 4 + p[1];
    out[o + 1] = a[i + 3] + 1000; out[o] = a[i + 1]; out[o + 3] = a[i]; out[o + 2] = a[i + 2];)",
          {{0, 0}, {0xFFFFFFFE, 4001}, {103, 0xFFFFFFFD}});
}

TEST_F(Gang, ValuesCrossBarriersInLoopsAndTradePlaces) {
  compare("var<workgroup> tile: array<u32, 24>;", "24", R"(
    var x = a[lid]; var y = lid; var z = gid.x / p[0]; var sum = 0u;
    for (var round = 0u; round < p[0]; round++) {
      tile[lid] = x;
      workgroupBarrier();
      let old = sum;
      sum += tile[(lid + round) % 24];
      workgroupBarrier();
      out[mine + 4] += old;
      let t = x; x = y; y = t + a[z]; z += 2;
    }
    out[mine] = x; out[mine + 1] = y; out[mine + 2] = z; out[mine + 3] = sum;)",
          {{0}, {1}, {7}});
}

TEST_F(Gang, InvocationsMayReturnAfterAFunctionsLastBarrier) {
  compare(R"(
    var<workgroup> tile: array<u32, 20>;
    fn exchange(lid: u32, x: u32) -> u32 {
      var seen = x;
      if p[1] != 0 {
        for (var round = 0u; round < p[0]; round++) {
          tile[lid] = seen + round;
          workgroupBarrier();
          if round == p[1] { break; }
          seen += tile[19 - lid];
          workgroupBarrier();
        }
        if lid % 3 == 0 { return seen; }
      }
      if lid > 15 { return 5; }
      return seen * 100;
    })",
          "20", "out[mine] = exchange(lid, a[lid]); out[mine + 1] = exchange(lid, out[mine]);",
          {{0, 0}, {3, 1}, {3, 9}});
}

TEST_F(Gang, MergedWorkgroupsStopAtTheEndOfTheDispatch) {
  for (const char* size : {"1", "2, 3", "1, 4, 2"}) {
    compare("", size,
            "out[mine] = gid.x + 1; out[mine + 1] = gid.y; out[mine + 2] = gid.z; out[mine + 3] = lid;",
            {{0}}, {13, 2, 2});
  }
}

}  // namespace
}  // namespace lanework
