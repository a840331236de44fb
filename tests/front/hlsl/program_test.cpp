// Statements, functions and scopes.
#include "front/hlsl/facts.h"

namespace lanework::test {
namespace {

class HlslPrograms : public HlslTest {};
ON_EVERY_DEVICE(HlslPrograms);

TEST_P(HlslPrograms, Loops) {
  expect_facts("", R"(
    uint sum = 0, trips = 0;
    [unroll] for (uint i = 0, j = 10; i < j; ++i, --j) { if (i == tid) continue; sum += j; }
    CHECK(sum == (tid < 5 ? 30 + tid : 40));
    do { ++trips; if (trips < 3) continue; } while (trips < tid);
    CHECK(trips == max(tid, 1));
    [loop] for (;;) { uint fresh; fresh += 1; sum = fresh; if (++trips > 20) break; }
    CHECK(sum == 1);
    do { sum = 7; break; sum = 8; } while (true);
    while (V(0)) sum = 9;
    CHECK(sum == 7);)",
               {}, 8);
}

TEST_P(HlslPrograms, SwitchesFallThrough) {
  expect_facts(R"(
    int path(int x) {
      int digits = 0;
      switch (x) {
        case 0: digits = digits * 10 + 1;
        case 1: case -2: digits = digits * 10 + 2; break;
        case 3: digits = 3; if (x > 0) return -digits;
        default: case 4: int shared_by_cases; shared_by_cases = 4; digits = digits * 10 + 4;
        case 5: digits = digits * 10 + 5 + shared_by_cases;
      }
      return digits;
    }
    int plain(uint x) { switch (x) { default: return 1; case 2: { return 2; } } })",
               R"(
    static const int expected[] = {12, 2, 49, -3, 49, 5, 49, 49};
    CHECK(path(tid) == expected[tid] && path(V(-2)) == 2 && plain(tid) == 1 + (tid == 2));
    int sum = 0;
    for (int i = 0; i < 4; i++) { switch (i) { case 1: continue; case 2: break; } sum += i; }
    CHECK(sum == 5);)",
               {}, 8);
}

TEST_P(HlslPrograms, ArgumentsAreCopiedInAndOut) {
  expect_facts(R"(
    static int global = 1;
    groupshared float tile[2];
    int both(inout int a, inout int b) { a += 1; b += 10; return a; }
    int peek(inout int a) { a = 5; return global; }
    void halve(inout float x) { x /= 2; }
    void fill(out float2 v, out int untouched) { v = float2(7, 8); }
    void spoil(int list[2], float x) { list[0] = 9; x = 9; })",
               R"(
    int n = V(1);
    CHECK(both(n, n) == 2 && n == 11);
    CHECK(peek(global) == 1 && global == 5);
    halve(n); tile[1] = 3; halve(tile[V(1)]);
    CHECK(n == 5 && tile[1] == 1.5);
    float4 v = 0; int list[2] = {1, 2}; int at = 0;
    fill(v.wx, list[at++]);
    CHECK(v.x == 8 && v.w == 7 && list[0] == 0 && at == 1);
    spoil(list, v.x);
    CHECK(list[0] == 0 && v.x == 8);)");
}

TEST_P(HlslPrograms, OverloadsAndDefaults) {
  expect_facts(R"(
    int pick(float x) { return 1; }
    int pick(float3 x) { return 2; }
    int early() { return pick(1u); }
    int pick(uint x) { return 3; }
    int later(int a, float2 b = float2(1, 2), int c = 4);
    int middle() { return later(1); }
    int later(int a, float2 b, int c) { return a + b.y + c; }
    struct Pair { int a, b; };
    int max(Pair p) { return max(p.a, p.b); }
    float rcp(float x) { return 42; })",
               R"(
    Pair p = {3, V(4)};
    CHECK(pick(1.0h) == 1 && pick(int3(1, 2, 3)) == 2 && pick(V(1)) == 3 && early() == 1);
    CHECK(middle() == 7 && later(1, 0) == 5 && max(p) == 4 && rcp(2.0f) == 42 && rcp(2.0h) == 0.5);)");
}

TEST_P(HlslPrograms, Methods) {
  expect_facts(R"(
    struct Random {
      static const uint kStep = 3;
      static Random from(uint seed) { Random made = {seed}; return made; }
      uint twice() { next(); return next(); }
      uint next() { return state += kStep; }
      uint peek();
      uint state;
    };
    uint Random::peek() { return this.state; }
    struct Tools { static int one() { return 1; } };
    RWStructuredBuffer<Random> stored;)",
               R"(
    Random own = Random::from(V(10));
    CHECK(own.twice() == 16 && own.peek() == 16 && Random::from(1).next() == 4 && own.kStep == 3);
    CHECK(stored[0].next() == 8 && stored[0].peek() == 8 && Tools::one() == 1);)",
               {{"stored", bytes_of<uint32_t>({5})}});
}

TEST_P(HlslPrograms, MethodsReachSharedObjectsInPlace) {
  expect_facts(R"(
    struct Tile {
      uint3 cells[8];
      uint puts;
      void put(uint i, uint x) { cells[i].y = x; }
      uint get(uint i) { return cells[i].y; }
      uint mirror(uint i, uint x) {
        put(i, x); InterlockedAdd(puts, 1); AllMemoryBarrierWithGroupSync(); return get(7 - i);
      }
      uint ticket() { static uint next; return next++; }
    };
    groupshared Tile tiles[2];
    RWStructuredBuffer<Tile> stored;)",
               R"(
    Tile own = (Tile)0; own.put(1, tid);
    CHECK(tiles[V(1)].mirror(tid, tid + 10) == 17 - tid);
    CHECK(stored[1].mirror(tid, tid + 20) == 27 - tid);
    CHECK(tiles[1].puts == 8 && stored[1].puts == 8 && own.get(1) == tid && tiles[0].get(tid) == 0);
    CHECK(own.ticket() == 0 && tiles[0].ticket() == 1 && stored[0].ticket() == 2);)",
               {{"stored", Bytes(200)}}, 8);
}

TEST_P(HlslPrograms, AMethodHidesTheIntrinsicOfItsName) {
  expect_facts(
      "struct Body { float x; void step(float dt, float v) { x += dt * v; } void run() { step(1, 3); } };",
      "Body body = {V(2)}; body.run(); CHECK(body.x == 5);");
}

TEST_P(HlslPrograms, DeclarationsFromSharedHeaders) {
  expect_facts(R"(
    struct Varyings { centroid float2 uv : TEXCOORD0; linear sample float fog : FOG; };
    float fog_of(const struct Varyings v) { return v.fog; }
    int pair(int linear)[2] { int sample[2] = {linear, linear * 2}; return sample; })",
               "CHECK(fog_of((Varyings)2) == 2 && pair(V(3))[1] == 6);");
}

TEST_P(HlslPrograms, NamesAndScopes) {
  expect_facts(R"(
    namespace outer { static const int x = 1; namespace inner { int get() { return x; } typedef int2 Pair; } }
    static const int x = 2;
    namespace outer { int sum() { return x + ::x + inner::get(); } }
    enum Colour { Red, Green = 5, Blue };
    enum class Mode : uint { Off, On };
    typedef struct { float a; } Box, Boxes[2];
    using Index = uint;)",
               R"(
    outer::inner::Pair pair = (outer::inner::Pair)outer::sum();
    Colour colour = Colour::Blue; Boxes boxes = {1, 2};
    CHECK(pair.y == 4 && colour == 6 && Red == 0 && Mode::On == 1 && boxes[(Index)V(1)].a == 2);
    { int Box = V(3), vector = 1; int x = (Box) - vector; CHECK(x == 2); }
    struct Local { Box box; } local = {4};
    CHECK(local.box.a == 4);)");
}

TEST_P(HlslPrograms, Statics) {
  expect_facts(R"(
    uint width;
    static uint calls;
    uint counted() { return ++calls; }
    static const uint doubled = width * 2;
    static uint unused = counted(), table[] = {doubled, counted()};
    int ticket() { static int next = 10; return next++; }
    uint first(uint x) { static const uint kept = x + width; static uint unnamed = counted(); return kept; })",
               R"(
    CHECK(first(tid) == tid + 7 && first(9) == tid + 7 && calls == 3);
    CHECK(doubled == 14 && table[0] == 14 && table[1] == 2);
    CHECK(ticket() == 10 && ticket() == 11);)",
               {{"$Globals", bytes_of<uint32_t>({7, 0, 0, 0})}}, 4);
}

TEST_P(HlslPrograms, SystemValues) {
  const Buffers result = run(R"(
    RWStructuredBuffer<uint> ids;
    struct Where { uint2 local : SV_GroupThreadID; int group : sv_groupid; };
    [numthreads(2, 2, 1)] void main(Where where, int2 global : SV_DispatchThreadID, uint flat : SV_GroupIndex) {
      flat *= 1000;
      ids[global.y * 4 + global.x] = flat + where.group * 100 + where.local.y * 10 + where.local.x;
    })",
                             {{"ids", Bytes(32)}}, {2});
  EXPECT_EQ(values_of<uint32_t>(result.at("ids")),
            (std::vector<uint32_t>{0, 1001, 100, 1101, 2010, 3011, 2110, 3111}));
}

TEST_P(HlslPrograms, PreciseForbidsFusing) {
  const Buffers result = run(R"(
    RWStructuredBuffer<float> x;
    [numthreads(1, 1, 1)] void main() { precise float error = x[0] * x[0] - x[1]; x[0] = error; })",
                             {{"x", bytes_of<float>({1 + 0x1p-12F, 1 + 0x1p-11F})}});
  EXPECT_EQ(values_of<float>(result.at("x"))[0], 0);
}

constexpr const char* kDivergent = R"(RWStructuredBuffer<uint> result;
groupshared uint tile[64];
[numthreads(64, 1, 1)] void main(uint tid : SV_GroupIndex) {
  tile[tid] = tid;
  GroupMemoryBarrierWithGroupSync();
  for (uint trip = 0; trip < tid % 4; ++trip) {
    GroupMemoryBarrierWithGroupSync();
    result[tid] += tile[63 - tid];
  }
})";

TEST_P(HlslPrograms, ADivergentBarrierRunsSafely) {
  const auto result = values_of<uint32_t>(run(kDivergent, {{"result", Bytes(256)}}).at("result"));
  for (uint32_t tid = 0; tid < 64; ++tid) EXPECT_EQ(result[tid], tid % 4 * (63 - tid)) << tid;
}

TEST(HlslCheck, ReportsADivergentBarrier) {
  const Device device("interp");
  const Kernel kernel(device, Module::from_hlsl(kDivergent));
  const std::vector<Finding> findings = kernel.check({}, {{"result", Buffer(device, 256)}}).findings;
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].kind, "divergent-barrier");
  EXPECT_EQ(findings[0].line, 7U);
}

TEST(HlslTrace, NamesValuesAsTheSourceDoes) {
  const Device device("interp");
  const Kernel kernel(device,
                      Module::from_hlsl(R"(struct P { float3 at; float mass; }; RWStructuredBuffer<P> ps;
void grow(inout float x, float by) { x += by; }
[numthreads(1, 1, 1)] void main(uint id : SV_DispatchThreadID) {
  for (int i = 0; i < 2; ++i) {
    if (i == 0) continue;
    const float2 half_way = ps[id].at.xy / 2;
    grow(ps[id].mass, half_way.y);
  }
})"));
  std::string lines;
  kernel.trace({}, {{"ps", Buffer::from(device, std::vector<float>{1, 2, 3, 4})}}, {},
               [&](const TraceLine& line) {
                 lines += fmt::format("\n{}:", line.line);
                 for (const TraceLine::Value& value : line.values)
                   lines += fmt::format(" {}={}", value.name, value.text);
               });
  EXPECT_EQ(lines, R"(
3: id=0
4: i=0 i < 2=true
5: i == 0=true
4: i=1 i < 2=true
5: i == 0=false
6: ps[0].at.x=1.0 ps[0].at.y=2.0 half_way=(0.5, 1.0)
7: ps[0].mass=4.0 x=4.0 calls=grow()
2: by=1.0 x=5.0
7: ps[0].mass=5.0
4: i=2 i < 2=false)");
}

}  // namespace
}  // namespace lanework::test
