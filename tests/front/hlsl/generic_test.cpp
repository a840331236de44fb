// What HLSL 2021 takes from C++, and the forms that older compilers accept.
#include "front/hlsl/compile.h"
#include "front/hlsl/facts.h"

namespace lanework::test {
namespace {

class HlslGenerics : public HlslTest {};
ON_EVERY_DEVICE(HlslGenerics);

TEST_P(HlslGenerics, FunctionTemplates) {
  expect_facts(R"(
    template <typename T> T half_of(T x) { return x / 2; }
    template <> bool half_of<bool>(bool x) { return !x; }
    int half_of(uint x) { return 77; }
    template <typename T, int N> T sum(vector<T, N> v) { T s = 0; for (int i = 0; i < N; i++) s += v[i]; return s; }
    template <typename T, uint N> T last(T list[N]) { return list[N - 1]; }
    template <typename R = int, uint By = 3> R scaled(float x) { return R(x * By); }
    template <typename T> void swap(inout T a, inout T b) { T t = a; a = b; b = t; }
    template <uint N> uint factorial() { return N * factorial<N - 1>(); }
    template <> uint factorial<0>() { return 1; }
    template <typename T> T never_used(T x) { return x.no_such_member; })",
               R"(
    CHECK(half_of(V(3)) == 1 && half_of(V(3.0f)) == 1.5 && half_of<float>(V(3)) == 1.5);
    CHECK(half_of(false) && half_of(V(8u)) == 77 && half_of<uint>(V(8u)) == 4);
    CHECK(sum(V(int3(1, 2, 3))) == 6 && sum(V(float2(0.5, 0.25))) == 0.75);
    int list[3] = {4, 5, V(6)};
    CHECK(last(list) == 6);
    CHECK(scaled(V(1.5)) == 4 && scaled<float>(V(1.5)) == 4.5 && (scaled<float, 1>(V(1.5))) == 1.5);
    float2 a = V(1), b = 2;
    swap(a, b);
    CHECK(a == 2 && b == 1);
    CHECK(factorial<5>() == 120);)");
}

TEST_P(HlslGenerics, StructTemplates) {
  expect_facts(R"(
    template <typename T, uint N = 2> struct Stack {
      T items[N]; uint size;
      static const uint capacity = N;
      void push(T x) { items[size++] = x; }
      T pop() { return items[--size]; }
      template <typename U> U top_as() { return (U)items[size - 1]; }
    };
    template <typename T> struct Traits { static const int kind = 0; };
    template <> struct Traits<float> { static const int kind = 1; typedef uint Bits; };
    template <typename T, int N> struct Traits<vector<T, N> > { static const int kind = 10 * N; };
    template <typename T> using Pair = Stack<T, 2>;
    template <typename T, uint N> uint room(Stack<T, N> s) { return N - s.size; })",
               R"(
    Stack<float, 3> s = (Stack<float, 3>)0;
    s.push(V(1.5)); s.push(2.5);
    CHECK(s.top_as<int>() == 2 && room(s) == 1 && s.pop() == 2.5 && s.pop() == 1.5);
    Stack<Pair<int>> nested = (Stack<Pair<int>>)0;
    nested.items[1].push(V(7));
    CHECK(nested.items[1].items[0] == 7 && Stack<int>::capacity == 2);
    CHECK(Traits<int>::kind == 0 && Traits<float>::kind == 1 && Traits<int3>::kind == 30);
    Traits<float>::Bits bits = V(-1);
    CHECK(bits > 0);)");
}

TEST_P(HlslGenerics, OverloadedOperators) {
  expect_facts(R"(
    struct Complex {
      float re, im;
      Complex operator+(Complex o) { Complex r = {re + o.re, im + o.im}; return r; }
      Complex operator*(Complex o) { Complex r = {re * o.re - im * o.im, re * o.im + im * o.re}; return r; }
      Complex operator*(float k) { Complex r = {re * k, im * k}; return r; }
      Complex operator-() { Complex r = {-re, -im}; return r; }
      bool operator==(Complex o) { return re == o.re && im == o.im; }
      float operator[](uint i) { return i == 0 ? re : im; }
      float operator()(float a, float b) { return a * re + b * im; }
    };)",
               R"(
    Complex a = {V(1), 2}, b = {3, V(4)}, product = {-5, 10};
    CHECK(a * b == product && !(a == b));
    CHECK((a + b * 2.0f)[0] == 7 && (-a)[V(1)] == -2 && b(10, 1) == 34);)");
}

TEST_P(HlslGenerics, Inheritance) {
  expect_facts(R"(
    struct Base { int x; int twice() { return 2 * x; } int name() { return 1; } void reset() { x = 9; } };
    struct Derived : Base { int y; int name() { return 2; } int both() { return twice() + y + Base::name(); } };
    int x_of(Base b) { return b.x; }
    void bump(inout Base b) { b.x++; })",
               R"(
    Derived d = {V(3), 4};
    CHECK(d.x == 3 && d.y == 4 && d.twice() == 6 && d.name() == 2 && d.both() == 11 && x_of(d) == 3);
    bump(d);
    CHECK(d.x == 4 && d.y == 4 && ((Base)d).name() == 1);
    d.reset();
    CHECK(d.x == 9 && d.y == 4 && sizeof(Derived) == 8);)");
}

TEST_P(HlslGenerics, BitFieldsAreLaidOutFromTheLowestBit) {
  expect_facts(R"(
    struct Packed { uint low : 4; int middle : 8; uint high : 20; uint next : 1; float whole; };
    StructuredBuffer<Packed> given;)",
               R"(
    Packed p = given[V(0)];
    CHECK(p.low == 0xA && p.middle == -2 && p.high == 0x12345 && p.next == 1 && p.whole == 1);
    p.low += V(7); p.middle = V(200); p.next++;
    CHECK(p.low == 1 && p.middle == -56 && p.high == 0x12345 && p.next == 0 && sizeof(Packed) == 12);)",
               {{"given", bytes_of<uint32_t>({0x12345FEA, 3, 0x3F800000})}});
}

TEST_P(HlslGenerics, RareForms) {
  expect_facts(R"(
    namespace n { static const int k = 5; int f() { return k; } }
    using namespace n;
    int sign_of(int x) { switch (x) { case 0: return 0; default: return x < 0 ? -1 : 1; } }
    [numthreads(2, 2, 1)] void helper(uint i : SV_GroupIndex) { CHECK(i == 7); })",
               R"(
    helper(7);
    int seen = 0;
    if (int x = V(3)) seen = x; else seen = -1;
    if (int x = V(0)) seen = 100; else seen += x + 1;
    CHECK(seen == 4 && f() + k == 10 && sign_of(V(-9)) == -1);
    float4 v = V(1);
    (float2)v = float2(5, 6);
    CHECK(v == float4(5, 6, 1, 1));
    for (int i = 0; i < V(3); i++) {}
    CHECK(i == 3);
    int j = 50;
    { for (int j = 0; j < 3; j++) {} CHECK(j == 50); })");
}

TEST(HlslTemplates, CannotRecurseForEver) {
  expect_verdicts({
      {"template <int N> int f() { return f<N + 1>(); }" + in_main("f<0>();"), "?"},
      {"template <int N> struct S { S<N + 1> next; };" + in_main("S<0> s;"), "?"},
      {"template <int N, int K> int f() { return f<N + 1, 2 * K>() + f<N + 1, 2 * K + 1>(); }" +
           in_main("f<0, 0>();"),
       "?"},
      {"template <typename T> T f() { return 0; }" + in_main("f();"), "?"},
      {"template <typename T> T f(T a, T b) { return a; }" + in_main("f(1.0f, tid);"), "?"},
  });
}

TEST(HlslUnsupported, BlocksOnlyWhatReachesIt) {
  const std::string header = R"(
    RaytracingAccelerationStructure scene; Texture2D all_images[]; Texture2DMS<float4> samples;
    void trace() { RayQuery<RAY_FLAG_NONE> query; query.Proceed(); }
    float4 shade(Texture2D t, SamplerState s) { discard; return t.Sample(s, ddx(0.5)); }
    float4 pick(uint i) { return all_images[i][uint2(0, 0)]; }
    void heap() { RWBuffer<int> b = ResourceDescriptorHeap[0]; }
    void match() { WaveMatch(1); }
    void print() { printf("x"); })";
  expect_verdicts({
      {header + in_main(""), ""},
      {header + in_main("trace();"), "?"},
      {header + in_main("pick(tid);"), "unbounded arrays of resources are not supported"},
      {header + in_main("heap();"), "descriptor heaps are not supported"},
      {header + in_main("match();"), "'WaveMatch' is not supported"},
      {header + in_main("print();"), "strings and characters are not supported"},
      {header + in_main("samples.Load(int2(0, 0), 0);"), "?"},
      {in_main("discard;"), "'discard' statements are not supported"},
      {"Texture2D t; SamplerState s;" + in_main("t.Sample(s, 0.5);"), "?"},
  });
}

}  // namespace
}  // namespace lanework::test
