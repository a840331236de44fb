// Our own reader could share a mistake with the writer, so Slang runs each of these too.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <bit>
#include <cmath>

#include "base/scalar.h"
#include "support/export.h"
#include "support/judges.h"

namespace lanework::test {
namespace {

using Words = std::vector<uint32_t>;

/// lavapipe's.
constexpr uint32_t kWaveSize = 8;

Bytes halves_from(int first, int count) {
  std::vector<uint16_t> halves(count);
  for (int i = 0; i < count; ++i) halves[i] = bits_of(Scalar::F16, first + i);
  return bytes_of(halves);
}

Words bits_of(std::initializer_list<float> numbers) {
  Words words;
  for (const float number : numbers) words.push_back(std::bit_cast<uint32_t>(number));
  return words;
}

class HlslExport : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (reads_back(GetParam())) return;
    if (const std::string why = why_judge_is_absent(GetParam()); !why.empty()) GTEST_SKIP() << why;
  }

  /// Gives the buffers afterwards.
  static Buffers expect_same(const std::string& source, const Buffers& inputs, Workgroups workgroups = {}) {
    const Module module = Module::from_wgsl(source);
    const KernelOptions options{.subgroup_size = kWaveSize};
    const Buffers expected = run(Device("interp"), module, inputs, workgroups, options);
    EXPECT_NE(expected, inputs);
    Buffers actual = run_export(GetParam(), module, inputs, workgroups, options);
    for (const auto& [name, bytes] : expected)
      EXPECT_EQ(values_of<uint32_t>(actual.at(name)), values_of<uint32_t>(bytes))
          << name << " of\n"
          << module.emit(Format::Hlsl);
    return actual;
  }

  /// Each invocation of one workgroup takes `a` and `b` from a pair of the inputs, and may `put` 64 words.
  static void expect_same_on_pairs(const Words& inputs, std::string_view body, std::string_view before = {}) {
    const size_t count = inputs.size();
    expect_same(fmt::format(R"(enable f16; enable subgroups; {2}
        @group(0) @binding(0) var<storage> given: array<u32>;
        @group(0) @binding(1) var<storage, read_write> results: array<u32>;
        var<private> next: u32;
        fn put(word: u32) {{ results[next] = word; next++; }}
        fn put_int(x: i32) {{ put(u32(x)); }}
        fn put_float(x: f32) {{ put(bitcast<u32>(x + 0.0)); }}
        fn put_all(v: vec4f) {{ for (var i = 0; i < 4; i++) {{ put_float(v[i]); }} }}
        @compute @workgroup_size({0} * {0}) fn main(@builtin(local_invocation_index) id: u32) {{
          next = id * 64;
          let a = given[id / {0}]; let b = given[id % {0}];
          {1}
        }})",
                            count, body, before),
                {{"given", bytes_of(inputs)}, {"results", Bytes(count * count * 256)}});
  }
};

INSTANTIATE_TEST_SUITE_P(, HlslExport, testing::Values("hlsl", "slang"),
                         [](const auto& test) { return test.param; });

// The source of the seed f16_matrix_uniform.hlsl, which also shows its `w`.
TEST_P(HlslExport, ReadsAMatrixOfHalvesIntoZeroedGroupsharedMemory) {
  const Buffers after = expect_same(R"(
    enable f16;
    @group(0) @binding(0) var<uniform> u: mat4x2<f16>;
    @group(0) @binding(1) var<storage, read_write> shown: array<mat4x2<f16>, 2>;
    var<workgroup> w: mat4x2<f16>;
    @compute @workgroup_size(1) fn f() {
      shown[0] = w;
      w = u;
      w[1] = u[0];
      w[1] = u[0].yx;
      w[0][1] = u[1][0];
      shown[1] = w;
    })",
                                    {{"u", halves_from(1, 8)}, {"shown", halves_from(20, 16)}});
  std::vector<float> shown;
  for (const uint16_t half : values_of<uint16_t>(after.at("shown")))
    shown.push_back(to_float(Scalar::F16, half));
  EXPECT_EQ(shown, (std::vector<float>{0, 0, 0, 0, 0, 0, 0, 0, 1, 3, 2, 1, 5, 6, 7, 8}));
}

TEST_P(HlslExport, KeepsWgslsOffsetsAndLeavesPaddingAlone) {
  expect_same(R"(
    enable f16;
    struct Inner { h: f16, h3: vec3h, @size(20) i: i32, m: mat3x2h, tall: mat2x3h }
    struct Outer { x: f32, v: vec3f, u: u32, m: mat3x2f, wide: mat3x3f, @align(16) inner: array<Inner, 2>, halves: array<f16, 5> }
    struct All { count: u32, items: array<Outer> }
    @group(0) @binding(0) var<uniform> fixed: array<Outer, 2>;
    @group(2) @binding(5) var<storage, read_write> all: All;
    @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32) {
      all.items[i] = fixed[1 - i];
      all.items[2 + i].inner[1] = all.items[i].inner[i];
      all.items[2 + i].m[i + 1] = fixed[i].m[2 - i].yx;
      all.items[2 + i].inner[0].m[i] = fixed[1].inner[i].m[2 * i];
      all.items[2 + i].inner[0].tall[i] = fixed[1].inner[i].tall[1 - i];
      all.items[2 + i].v[i] = fixed[0].wide[i][i + 1];
      all.items[2 + i].halves[i + 2] = fixed[i].halves[3 * i] + fixed[i].inner[1].h3[i + 1];
      if i == 0 { all.count = arrayLength(&all.items); }
    })",
              {{"fixed", halves_from(1, 288)}, {"all", halves_from(-900, 8 + 4 * 144)}});
}

TEST_P(HlslExport, MultipliesMatricesTheSameWayRound) {
  expect_same_on_pairs({1, 2, 5}, R"(
    let x = f32(a); let y = f32(b);
    let wide = mat3x2f(x, 2, 3, y, 5, 7); let tall = mat2x3f(vec3(1, y, 4), vec3(x, 9, -2));
    var square = tall * wide;
    square[a % 3][b % 3] += 1;
    put_all(vec4(wide * vec3(x, y, 1), vec3(1, x, y) * tall));
    put_all(vec4(square[0], determinant(square)));
    put_all(vec4((wide * tall)[1], (transpose(tall) * 2.0 - wide)[2]));
    put_all(vec4f(vec4(mat2x3h(tall)[1], (mat3x2h(wide) * vec3h(1, 2, 3)).y)));
    put_all(vec4(cross(tall[0], tall[1]), dot(tall[0], tall[1])));
    put_all(vec4(faceForward(wide[0], vec2(x, 1), vec2(-1, y)), reflect(wide[1], vec2(0, 1))));)");
}

const Words kEdges{0, 1, 7, 33, 0x7FFFFFFF, 0x80000000, 0xFFFFFFF9, 0xFFFFFFFF};

TEST_P(HlslExport, HasWgslsIntegerRules) {
  expect_same_on_pairs(kEdges, R"(
    let i = i32(a); let j = i32(b);
    put(a / b); put(a % b); put(a << b); put(a >> b);
    put_int(i / j); put_int(i % j); put_int(i / -1); put_int(i % 4); put_int(i >> b); put_int(1 << b);
    put_int(i * j + i - j); put_int(-i); put_int(abs(i)); put(abs(a)); put_int(sign(i)); put(u32(i + 1 > i));
    let v = vec2(i, j) / vec2(j, i) + vec2(i, j) % j;
    put_int(v.x); put_int(dot(v, vec2(i, 3))); put_int(clamp(i, j, 5)); put(clamp(a, b, 5u));
    put_int(select(-1, 1, a < b) >> 31); put_int(max(i, -2147483648));)");
}

TEST_P(HlslExport, CountsAndMovesBits) {
  expect_same_on_pairs(kEdges, R"(
    let i = i32(a);
    put(countOneBits(a)); put(countLeadingZeros(a)); put(countTrailingZeros(a)); put(reverseBits(a));
    put(firstLeadingBit(a)); put(firstTrailingBit(a)); put(extractBits(a, b, 9)); put(insertBits(a, ~a, 7, b));
    put_int(countOneBits(i)); put_int(countLeadingZeros(vec2(i)).y); put_int(reverseBits(i));
    put_int(firstLeadingBit(i)); put_int(firstTrailingBit(i)); put_int(extractBits(vec3(i), 1, b).z);
    put_int(dot4I8Packed(a, b)); put(dot4U8Packed(a, b));)");
}

TEST_P(HlslExport, SaturatesConversions) {
  expect_same_on_pairs(bits_of({-3e9F, -70000, -1.5, 0.75, 2.5, 2147483648.0F, 5e9F, INFINITY}), R"(
    let x = bitcast<f32>(a); let y = bitcast<f32>(b);
    put_int(i32(x)); put(u32(x)); put_int(vec2i(vec2(x, y)).y); put(u32(bool(x)));
    let half = f16(clamp(x, -60000, 60000));
    put_int(i32(half)); put(u32(half)); put_float(round(clamp(y, -9, 9))); put_float(sign(y));)");
}

TEST_P(HlslExport, PacksAndUnpacks) {
  expect_same_on_pairs({0x3C00C100, 0x7B80017F, 0x12345678, 0xC2FF4281}, R"(
    let v = vec4f(unpack4xI8(a)) / 64;
    put(pack4x8snorm(v)); put(pack4x8unorm(v)); put(pack2x16snorm(v.xy)); put(pack2x16unorm(v.zw)); put(pack2x16float(v.yw));
    put(pack4xI8(unpack4xI8(a) * 3)); put(pack4xU8(unpack4xU8(b) * 3));
    put(pack4xI8Clamp(unpack4xI8(a) * 3)); put(pack4xU8Clamp(unpack4xU8(b) * 3));
    put_all(round(unpack4x8snorm(a) * 127)); put_all(round(unpack4x8unorm(a) * 255));
    put_all(round(vec4(unpack2x16snorm(a) * 32767, unpack2x16unorm(b) * 65535)));
    put_all(vec4(unpack2x16float(b), quantizeToF16(v.xy)));
    let halves = bitcast<vec4h>(vec2(b, b ^ 0x00100010));
    put_all(vec4f(halves)); put_int(bitcast<vec2i>(halves.wzyx).y); put_float(bitcast<f32>(halves.wz));)");
}

TEST_P(HlslExport, TakesFloatsApart) {
  expect_same_on_pairs(bits_of({-6.25, 0, 0x1.8p-100F, 3, 0x1.4p100F}), R"(
    let x = bitcast<f32>(a); let y = f32(b >> 28) + 1;
    let parts = frexp(vec2(x, y));
    put_float(parts.fract.x); put_int(parts.exp.x); put_float(ldexp(parts.fract, parts.exp).y);
    put_float(ldexp(x, -2 * parts.exp.x)); put_float(modf(x).fract); put_float(modf(x).whole); put_float(fract(x));
    let small = clamp(x, -8, 8);
    put_float(trunc(small) % 4); put_float(mix(x, y, 1.0)); put_float(step(x, y)); put_float(saturate(x));
    put_all(round(256 * vec4(asinh(x), acosh(y), atanh(small / 9), smoothstep(-8, 8, small))));)");
}

TEST_P(HlslExport, ChecksEachIndex) {
  expect_same_on_pairs({0, 1, 3, 4, 0x40000001, 0xFFFFFFFF}, R"(
    var own = array(vec3(1u, 2, 3), vec3(4u, 5, 6));
    own[a][b] += 10;
    put(own[0].y); put(own[1][b]); put(own[i32(a)].x); put(bump(&own[a])); put(array(7u, 8, 9)[b]);
    statics.rows[a][b] = 5;
    put(statics.rows[1][0] + 2 * statics.rows[0][3] + 4 * statics.after);
    put(given[a]); put(given[b + 3]);
    if a > 4 { results[a] = 77; }
    if id < 4 { tile[id / 2][id % 2] = id + 1; }
    workgroupBarrier();
    put(tile[a][b]);
    for (var i = -1; i < 3; i++) { put(own[i].z); })",
                       R"(struct Statics { rows: array<array<u32, 4>, 2>, after: u32 }
                          var<private> statics: Statics;
                          var<workgroup> tile: array<array<u32, 2>, 2>;
                          fn bump(p: ptr<function, vec3u>) -> u32 { p.x += 1; return p.x; })");
}

TEST_P(HlslExport, HasEveryAtomicOnBothSigns) {
  expect_same(R"(
    struct Reductions { signed: array<atomic<i32>, 10>, plain: array<atomic<u32>, 2> }
    @group(0) @binding(0) var<storage, read_write> outer: Reductions;
    @group(0) @binding(1) var<storage, read_write> copied: array<i32, 12>;
    var<workgroup> inner: Reductions;
    fn lower(to: ptr<storage, atomic<i32>, read_write>, x: i32) { atomicMin(to, x); }
    @compute @workgroup_size(16) fn main(@builtin(local_invocation_index) id: u32) {
      let x = i32(id * id) - 99;
      lower(&outer.signed[0], x); atomicMax(&outer.signed[1], x); atomicAdd(&outer.signed[2], x);
      atomicSub(&outer.signed[3], x); atomicAnd(&outer.signed[4], x | 48); atomicOr(&outer.signed[5], x & 77);
      atomicXor(&outer.signed[6], x); atomicMin(&outer.plain[0], u32(x)); atomicMax(&outer.plain[id + 1], u32(x));
      atomicMin(&inner.signed[0], x); atomicMax(&inner.signed[1], x); atomicSub(&inner.signed[2], x);
      atomicMax(&inner.plain[0], u32(x));
      if id == 3 {
        atomicStore(&inner.signed[3], atomicExchange(&outer.signed[7], -4));
        atomicStore(&inner.signed[4], atomicMax(&outer.signed[8], 6));
        atomicStore(&outer.signed[9], atomicCompareExchangeWeak(&inner.signed[5], 0, -8).old_value - 1);
        copied[10] = i32(atomicCompareExchangeWeak(&outer.signed[7], 1, 2).exchanged) + atomicLoad(&outer.signed[7]);
      }
      copied[11] = i32(workgroupUniformLoad(&inner.plain[0]));
      if id < 10 { copied[id] = atomicLoad(&inner.signed[id]); }
    })",
              {{"outer", bytes_of(std::vector<int32_t>(12, -3))}, {"copied", Bytes(48)}});
}

TEST_P(HlslExport, HasEverySubgroupOperation) {
  expect_same_on_pairs({3, 0xFFFFFFF6, 5, 6}, R"(
    let i = i32(a) + i32(b); let x = f32(i); let lane = id % 8;
    put_int(subgroupAdd(i)); put_float(subgroupMul(f32(b % 4))); put_int(subgroupMin(i)); put(subgroupMax(b));
    put_int(subgroupAnd(i | 8)); put_int(subgroupOr(vec2(i)).y); put(subgroupXor(a * b));
    put_float(subgroupInclusiveAdd(x)); put_int(subgroupExclusiveAdd(i)); put(subgroupInclusiveMul(b)); put(subgroupExclusiveMul(b));
    put(u32(subgroupAll(i > -99)) + 2 * u32(subgroupAny(i == 12)) + 4 * u32(subgroupElect())); put(subgroupBallot(i > 7).x);
    put_int(subgroupBroadcast(i, 5)); put_float(f32(subgroupBroadcastFirst(f16(x)))); put_int(subgroupShuffle(i, 7 - lane));
    put_int(subgroupShuffleXor(i, 5)); put_int(select(subgroupShuffleUp(i, 2), 0, lane < 2));
    put_int(select(subgroupShuffleDown(i, 3), 0, lane > 4));
    put_int(quadBroadcast(i, 2)); put_int(quadSwapX(i)); put_int(quadSwapY(i)); put_int(quadSwapDiagonal(i));
    put(u32((lane > 3) & subgroupAny(lane == 0)));
    if i > 7 { put_int(subgroupAdd(i)); })",
                       "diagnostic(off, subgroup_uniformity);");
}

TEST_P(HlslExport, HasEveryInput) {
  expect_same(R"(
    enable subgroups;
    @group(3) @binding(0) var<storage, read_write> seen: array<array<vec4u, 3>>;
    @compute @workgroup_size(8, 2) fn main(
        @builtin(num_workgroups) count: vec3u, @builtin(workgroup_id) group: vec3u, @builtin(local_invocation_id) local: vec3u,
        @builtin(global_invocation_index) index: u32, @builtin(workgroup_index) place: u32, @builtin(subgroup_size) size: u32,
        @builtin(subgroup_id) wave: u32, @builtin(num_subgroups) waves: u32, @builtin(subgroup_invocation_id) lane: u32) {
      seen[index] = array(vec4(count, place), vec4(group, local.y), vec4(size, wave, waves, lane));
    })",
              {{"seen", Bytes(size_t{16} * 12 * 48)}}, {3, 2, 2});
}

TEST_P(HlslExport, LeavesLoopsAndSwitchesAsWgslDoes) {
  expect_same_on_pairs({0, 1, 2, 5}, R"(
    var n = a; var trips = 0u;
    loop {
      let step = b + 1;
      switch n % 4 { case 0, 1: { if n > 4 { continue; } } case 2: { break; } default: { trips += 100; continue; } }
      trips += 10;
      continuing { n += step; trips++; break if n > 12; }
    }
    put(trips);
    loop { if n % 3 == 0 { continue; } if n > 30 { break; } trips += n; continuing { n++; } }
    put(trips); put(pair(a)[1].x); put(u32(a > 1 && tick() > 0) + tick() * tick());)",
                       R"(struct Point { x: u32 }
                          var<private> ticks: u32;
                          fn tick() -> u32 { ticks++; return ticks; }
                          fn pair(x: u32) -> array<Point, 2> { var grid: array<array<u32, 3>, 2>; grid[1][2] = x;
                            return array(Point(x), Point(grid[1][x % 3] + 1)); })");
}

TEST_P(HlslExport, AnUnusedPointerUndoesNoStore) {
  const Buffers after = expect_same(R"(
    @group(0) @binding(0) var<storage, read_write> y: array<u32>;
    struct Pair { a: u32, b: u32 }
    var<private> pair: Pair;
    fn set_a(unused: ptr<private, u32>) { pair.a = 1; }
    fn pass_on(unused: ptr<private, Pair>) { set_a(&unused.b); pair.b = 2; }
    fn set_first(p: ptr<function, u32>, unused: ptr<function, u32>) { *p = 3; }
    @compute @workgroup_size(1) fn main() {
      var own: u32;
      pass_on(&pair);
      set_first(&own, &own);
      y[0] = pair.a; y[1] = pair.b; y[2] = own;
    })",
                                    {{"y", Bytes(12)}});
  EXPECT_EQ(values_of<uint32_t>(after.at("y")), (Words{1, 2, 3}));
}

}  // namespace
}  // namespace lanework::test
