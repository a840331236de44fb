#include "front/hlsl/facts.h"

namespace lanework::test {
namespace {

class HlslExpressions : public HlslTest {};
ON_EVERY_DEVICE(HlslExpressions);

constexpr std::string_view kKinds = R"(
  int kind(bool x) { return 0; }     int kind(int x) { return 1; }      int kind(uint x) { return 2; }
  int kind(float x) { return 3; }    int kind(half x) { return 4; }     int kind(int16_t x) { return 5; }
  int kind(uint16_t x) { return 6; } int kind(float2 x) { return 7; }   int kind(float3 x) { return 8; }
  enum { Bool, Int, Uint, Float, Half, Int16, Uint16, Float2, Float3 };)";

TEST_P(HlslExpressions, Literals) {
  expect_facts("", R"(
    CHECK(0x1F == 31 && 017 == 15 && 0b101 == 5 && 7L == 7 && 7ul == 7U);
    CHECK(1.5e1 == 15 && .5f == 0.5 && 2. == 2 && 0x1.8p1 == 3 && 1.0H == 1);
    CHECK(isinf(1.#INF) && isinf(1e39f));
    CHECK(int(4000000000) == -294967296 && uint(-1) == 0xFFFFFFFF);
    CHECK(7 / 2 == 3 && 7 / 2.0 == 3.5 && -7 % 3 == -1);
    CHECK(65536 * 65536 / 65536 == 65536);
    CHECK(0xFFFFFFFF >> V(28) == 15 && -16 >> V(2) == -4);
    CHECK(1.xx == int2(1, 1));
    CHECK(sizeof(float3) == 12 && sizeof(half2x3) == 12 && sizeof(tid) == 4);)");
}

TEST_P(HlslExpressions, UsualArithmeticConversions) {
  expect_facts(kKinds, R"(
    const bool b = V(true) != 0; const int i = V(-3); const uint u = V(2u); const half h = V(0.5h);
    const int16_t s = V(int16_t(-2)); const uint16_t w = V(uint16_t(3));
    CHECK(kind(1) == Int && kind(1.0) == Float && kind(b + b) == Int && kind(-b) == Int && kind(!i) == Bool);
    CHECK(kind(i + u) == Uint && kind(u + 1) == Uint && kind(i * 0.5) == Float && kind(b + 1) == Int);
    CHECK(kind(h * 2.0) == Half && kind(h * 2.0f) == Float && kind(h * i) == Half);
    CHECK(kind(s + s) == Int16 && kind(s + w) == Uint16 && kind(w + i) == Uint && kind(w + 1) == Uint16);
    CHECK(kind(i << u) == Int && kind(u >> i) == Uint && kind(b ? 1 : 2.0) == Float);
    CHECK(kind(1 << u) == Uint && kind(1 << i) == Int && kind(1 << w) == Int && (1 << u + 29) >> 31 == 1);
    CHECK(-16 >> u == -4 && 0x80000000 >> -i == 0x10000000 && kind(s + i) == Int && kind(s + u) == Uint);
    CHECK(kind(float3(1, 2, 3) + float2(1, 2)) == Float2 && kind(int3(1, 2, 3) * 1.0f) == Float3);
    CHECK(!(i < u) && i / u == 0x7FFFFFFE && i / 2 == -1 && i >> 1 == -2 && -u == 0xFFFFFFFE);
    CHECK(b + b == 2 && ~b == -2 && (b ^ b) == 0 && b > false);
    CHECK(int(V(-2.9f)) == -2 && uint(V(-1.0f)) == 0 && bool(V(0.25f)) && V(-5.5f) % 2 == -1.5);)");
}

TEST_P(HlslExpressions, ShortIntegersWrap) {
  expect_facts("", R"(
    int16_t s = V(int16_t(32767)); uint16_t w = V(uint16_t(65535));
    CHECK(int(s + 1) == -32768 && int(w + 1) == 0 && int(w * w) == 1 && int(-w) == 1 && int(~w) == 0);
    CHECK(int(int16_t(w)) == -1 && uint(uint16_t(int16_t(-2))) == 65534 && int(w << 17) == 65534);
    CHECK(int(int16_t(-8) >> V(1u)) == -4 && float(w) == 65535);
    CHECK(countbits(int16_t(w)) == 16 && reversebits(uint16_t(V(1))) == 0x8000);
    CHECK(asuint16(V(1.0h)) == 0x3C00 && asint16(V(-2.0h)) == -16384 && asfloat16(uint16_t(V(0x4000))) == 2);
    s++; w += 3;
    CHECK(s == -32768 && w == 2);)");
}

TEST_P(HlslExpressions, CastsAndConstructors) {
  expect_facts("struct Inner { int a; float2 b; }; struct Outer { Inner inner[2]; bool c; };", R"(
    const float4 v = V(float4(1, 2, 3, 4)); const float3x3 m = V(float3x3(1, 2, 3, 4, 5, 6, 7, 8, 9));
    CHECK((float2)v == float2(1, 2));
    CHECK((int3)V(2.5f) == 2);
    CHECK((float2x2)m == float2x2(1, 2, 4, 5));
    CHECK((float2x2)v == float2x2(v.xy, v.zw));
    CHECK(float4(v.w, int2(5, 6), true) == float4(4, 5, 6, 1));
    CHECK(float2x3(v, v.xy)[1] == float3(4, 1, 2));
    Outer zero = (Outer)0; Outer seven = (Outer)V(7);
    CHECK(zero.inner[1].b.y == 0 && !zero.c && seven.inner[1].a == 7 && seven.c);
    Outer listed = {1, v, {{6}}, 0};
    CHECK(listed.inner[0].b.y == 2 && listed.inner[1].a == 3 && listed.inner[1].b.y == 6 && !listed.c);
    float2 pairs[] = {v, 5, 6}; float flat[6] = (float[6])pairs;
    CHECK(sizeof(pairs) == 24 && flat[4] == 5 && ((Inner)flat).b.x == 2);
    vector<unsigned int, 2> named = 3; matrix<int, 1, 2> row = named;
    CHECK((named) - 1 == (uint2) - -2);
    CHECK(row[0][1] == 3);)");
}

TEST_P(HlslExpressions, Swizzles) {
  expect_facts("", R"(
    float4 v = V(float4(1, 2, 3, 4)); float s = V(5.0f); float2x2 m = v;
    v.zx = v.xz;
    CHECK(v == float4(3, 2, 1, 4));
    v.wzy.xz += 10; v.rg[V(1)] *= 2; s.x++;
    CHECK(v.abgr == float4(14, 1, 24, 3));
    CHECK(s.xxx == 6);
    CHECK(m._m01 == 2 && m._21 == 3);
    m._m00_m11 = m._12_21; m[1].x = 9;
    CHECK(m == float2x2(2, 2, 9, 3));)");
}

TEST_P(HlslExpressions, Matrices) {
  expect_facts("", R"(
    const float2x3 a = V(float2x3(1, 2, 3, 4, 5, 6)); const float3x2 b = V(float3x2(1, 0, 0, 1, 2, 2));
    CHECK(a * a == float2x3(1, 4, 9, 16, 25, 36));
    CHECK(mul(a, b) == float2x2(7, 8, 16, 17));
    CHECK(mul(a, float3(1, 0, 2)) == float2(7, 16));
    CHECK(mul(float2(1, 2), a) == float3(9, 12, 15));
    CHECK(mul((int2x3)a, (int3x2)b) == int2x2(7, 8, 16, 17));
    CHECK(mul(float1x3(1, 0, 2), b) == float1x2(5, 4));
    CHECK(mul(float2x1(1, 2), float1x2(3, 4)) == float2x2(3, 4, 6, 8));
    CHECK(mul(a[0], a[1]) == 32 && mul(2, a)[1][2] == 12);
    CHECK(transpose(a)[2] == float2(3, 6));
    CHECK(transpose((int2x3)a)[V(2)] == int2(3, 6));
    CHECK(determinant(mul(a, b)) == -9 && any(a > 5) && !all(a > 1));
    CHECK(max(-a, -2) == float2x3(-1, -2, -2, -2, -2, -2));)");
}

TEST_P(HlslExpressions, OnlyTheOperatorsShortCircuit) {
  expect_facts("static int calls = 0; bool count(bool x) { ++calls; return x; }", R"(
    const bool yes = V(1) != 0;
    CHECK((yes || count(false)) && !(!yes && count(true)) && (yes ? 1 : count(true)) && calls == 0);
    CHECK(or(yes, count(false)) && !and(!yes, count(true)) && select(yes, true, count(false)) && calls == 3);
    CHECK(select(bool2(yes, false), float2(1, 2), 5) == float2(1, 5));
    CHECK((bool2(yes, false) ? 1.5 : int2(2, 3)) == float2(1.5, 3));
    CHECK((!yes && bool2(count(true), true)) == false);
    (!yes ? (void)count(true) : (void)0);
    int n = (calls += 2, calls * 10);
    CHECK(n == 60 && n++ == 60 && --n == 60);
    int a, b; a = b = 2.9; a <<= 3; a /= 2.5;
    CHECK(a == 6 && b == 2);)");
}

TEST_P(HlslExpressions, IntrinsicsThatDifferFromWgsl) {
  expect_facts(kKinds, R"(
    float whole, exponent, sine, cosine;
    CHECK(kind(sign(1.0f)) == Int && sign(V(-2.5f)) == -1 && sign(V(7u)) == 1 && kind(sqrt(V(4))) == Float);
    CHECK(modf(V(-2.25f), whole) == -0.25 && whole == -2);
    CHECK(frexp(V(-12.0f), exponent) == 0.75 && exponent == 4);
    CHECK(ldexp(V(3.0f), 2) == 12 && abs(ldexp(V(1.0f), 0.5) - sqrt(2.0)) < 1e-5);
    sincos(V(0.0f), sine, cosine);
    CHECK(abs(sine) < 1e-6 && abs(cosine - 1) < 1e-6 && abs(log10(V(1000.0f)) - 3) < 1e-5);
    CHECK(pow(V(-3.0f), 2) == 9 && rcp(V(4.0f)) == 0.25 && fmod(V(-7), 4) == -3 && mad(V(2), 3, 4) == 10);
    CHECK(pow(V(float2(-3, 4)), float2(2, 2)) == float2(9, 16));
    CHECK(lerp(float2x2(0, 2, 4, 6), 8, V(0.5f)) == float2x2(4, 5, 6, 7));
    for (int i = 1; i < 100; ++i) CHECK(lerp(V(255.0f), 255, i / 100.0) == 255);
    CHECK(normalize(V(-3.0f)) == -1);
    CHECK(lerp(float2(0, 10), 20, V(0.5f)) == float2(10, 15));
    CHECK(firstbithigh(V(0x50u)) == 6 && firstbitlow(V(0u)) == 0xFFFFFFFF && firstbithigh(V(-2)) == 0);
    CHECK(f32tof16(V(1.0f)) == 0x3C00 && f16tof32(V(0xFFFF4000u)) == 2 && asuint(V(1.0f)) == 0x3F800000);
    const float nan = asfloat(V(0x7FC00000u));
    CHECK(isnan(nan) && !isinf(nan) && !isfinite(nan) && isfinite(V(1.0h)) && isinf(-1 / V(0.0f)));
    CHECK(dot4add_i8packed(V(0x01FF0203u), 0x02020202, 1) == 11 && dot2add(V(half2(1, 2)), half2(3, 4), 1) == 12);
    CHECK(pack_clamp_u8(V(int4(-1, 300, 2, 3))) == 0x0302FF00 && unpack_s8s16(V(0xFFu)).x == -1);
    CHECK(any(V(float2(0, 0.5))) && !all(V(int2(0, 1))) && dot(V(2), 3) == 6 && min(V(1u), 0xFFFFFFFF) == 1);)");
}

TEST_P(HlslExpressions, Waves) {
  expect_facts("", R"(
    const uint lane = tid % 32;
    CHECK(WaveGetLaneIndex() == lane && WaveGetLaneCount() == 32);
    CHECK(WaveIsFirstLane() == (lane == 0));
    CHECK(WaveActiveCountBits(lane < 5) == 5);
    CHECK(WavePrefixCountBits(lane % 2) == lane / 2);
    CHECK(WaveActiveAllEqual(uint2(V(1), lane)) == bool2(true, false));
    CHECK(WaveActiveSum(float2x2(1, 2, 3, lane)) == float2x2(32, 64, 96, 496));
    CHECK(WaveActiveSum(uint16_t(4097)) == 32);
    CHECK(WaveReadLaneAt(lane == 3, V(3)));
    CHECK(QuadReadLaneAt(lane, 3 - lane % 4) == (lane ^ 3));
    CHECK(QuadAny(lane == 6) == (lane / 4 == 1));
    CHECK(QuadAll(lane < 6) == (lane < 4));
    if (lane >= 30) CHECK(WaveActiveBallot(true) == uint4(0xC0000000, 0, 0, 0));)",
               {}, 64);
}

}  // namespace
}  // namespace lanework::test
