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
    CHECK(room<Pair<int>>(nested) == 2);
    CHECK(nested.items[1].items[0] == 7 && Stack<int>::capacity == 2);
    CHECK(Traits<int>::kind == 0 && Traits<float>::kind == 1 && Traits<int3>::kind == 30);
    Traits<float>::Bits bits = V(-1);
    CHECK(bits > 0);)");
}

TEST_P(HlslGenerics, TheMostSpecialisedWins) {
  expect_facts(R"(
    template <typename T> struct Box { T v; };
    template <typename A, typename B> struct Which { static const int is = 0; };
    template <typename T> struct Which<T, int> { static const int is = 1; };
    template <typename T, int N> struct Which<vector<T, N>, int> { static const int is = 2; };
    template <typename T> struct Which<Box<T>, int> { static const int is = 3; };
    template <typename T> struct Which<Box<Box<T> >, int> { static const int is = 4; };
    template <typename T> struct Which<const T, bool> { static const int is = 5; };
    namespace n { template <typename T> struct Tag { static const int is = 0; }; }
    template <> struct n::Tag<uint> { static const int is = 1; };
    template <typename T> int pick(T x) { return 0; }
    template <typename T, int N> int pick(vector<T, N> x) { return 1; }
    template <typename T> int pick(vector<T, 2> x) { return 2; }
    template <> int pick(uint3 x) { return 3; }
    template <typename T, int N = 2> int with_default() { return N; }
    template <> int with_default<int>() { return 9; }
    template <typename T> T one() { return 1; }
    template <> uint one() { return 11; }
    template <bool B, typename T = void> struct If {};
    template <typename T> struct If<true, T> { typedef T type; };
    template <typename T> typename If<sizeof(T) == 4, int>::type width(T x) { return 4; }
    template <typename T> typename If<sizeof(T) != 4, int>::type width(T x) { return 0; })",
               R"(
    CHECK(Which<float, int>::is == 1 && Which<float3, int>::is == 2 && Which<Box<int>, int>::is == 3);
    CHECK(Which<Box<Box<int> >, int>::is == 4 && Which<int, bool>::is == 0 && Which<const int, bool>::is == 5);
    CHECK(n::Tag<uint>::is == 1 && n::Tag<int>::is == 0);
    CHECK(pick(1.0f) == 0 && pick(int3(1, 2, 3)) == 1 && pick(int2(1, 2)) == 2 && pick(uint3(1, 2, 3)) == 3);
    CHECK(with_default<int>() == 9 && with_default<int, 3>() == 3 && one<uint>() == 11 && one<int>() == 1);
    CHECK(width(1.0f) == 4 && width(int2(1, 2)) == 0);)");
}

TEST_P(HlslGenerics, MembersThatAreDefinedOutside) {
  expect_facts(R"(
    template <typename T> struct Cell { T v; T get(); int kind() { return 0; } static const T table[2]; };
    static Cell<float> early;
    template <typename U> U Cell<U>::get() { U copy = v; copy += table[1]; return copy; }
    template <> int Cell<uint>::kind() { return 1; }
    template <typename T> const T Cell<T>::table[2] = {1, 2};
    struct Plain {
      int x;
      static const int weights[3];
      int first() { return times<int>(2); }
      template <typename T> T times(T by);
    };
    const int Plain::weights[3] = {4, 5, 6};
    template <typename T> T Plain::times(T by) { return x * by; }
    template <typename T> T later(T x);
    int between() { return later(3); }
    template <typename T> T later(T x) { return x + 1; }
    template int later<int>(int);)",
               R"(
    early.v = V(0.5);
    struct Cell<uint> cell = {V(3)};
    CHECK(early.get() == 2.5 && cell.get() == 5 && early.kind() == 0 && cell.kind() == 1);
    Plain plain = {V(3)};
    CHECK(plain.first() == 6 && plain.times(0.5f) == 1.5 && Plain::weights[V(2)] == 6 && between() == 4);)");
}

TEST_P(HlslGenerics, NamesAreLookedUpAsInCpp) {
  expect_facts(R"(
    int g(float x) { return 1; }
    int before() { return g(1); }
    template <typename T> int early(T x) { return g(x); }
    template <typename T> int advance(inout T x) { next(x); return x.size() + T::extra; }
    int g(int x) { return 2; }
    template <typename T> int g(T x) { return 3; }
    namespace a {
      static const int k = 1;
      int f(float x) { return 10; }
      struct S { int n; int size() { return n; } static const int extra = 100; };
      void next(inout S s) { s.n++; }
    }
    namespace b { static const int k = 2; int own() { using namespace a; return k; } }
    namespace c { int f(bool2 x) { return 30; } }
    int f(int x) { return 20; }
    int unaffected() { return f(1.5); }
    using namespace a;
    using c::f;
    struct Base { int h(float x) { return 1; } int h(int x) { return 2; } };
    struct Derived : Base { using Base::h; int h(int x) { return 3; } };
    struct Leaf : Derived {};
    int nearest(Base x) { return 1; }
    int nearest(Derived x) { return 2; })",
               R"(
    CHECK(before() == 1 && early(1) == 1 && g(1) == 2 && g(1u) == 3);
    S s = {V(4)};
    CHECK(advance(s) == 105 && s.n == 5);
    CHECK(b::own() == 2 && k == 1 && unaffected() == 20 && f(1.5) == 10 && f(1) == 20 && f(bool2(1, 0)) == 30);
    Leaf leaf;
    CHECK(leaf.h(1.5) == 1 && leaf.h(1) == 3 && nearest(leaf) == 2);)");
}

TEST_P(HlslGenerics, ALocalStructIsTheSameForEachResource) {
  expect_facts(R"(
    StructuredBuffer<int> a, b;
    template <typename T> struct Box { T v; };
    int first(StructuredBuffer<int> from) { struct L { int x; }; L l = {from[0]}; Box<L> box; box.v = l; return box.v.x; })",
               "CHECK(first(a) == 1 && first(b) == 2);",
               {{"a", bytes_of<int32_t>({1})}, {"b", bytes_of<int32_t>({2})}});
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

TEST_P(HlslGenerics, BitFieldsOfEveryKind) {
  expect_facts(R"(
    static const int N = 6;
    enum Mode { kOff, kOn };
    struct Padded { uint a : N / 2; uint : 5; uint b : N; uint : 0; uint c : 4; Mode mode : 2; bool flag : 1; };
    struct Sized { uint64_t wide : 45; int64_t rest : 19; int16_t narrow : 7; uint word : 32; };
    StructuredBuffer<Padded> given;)",
               R"(
    Padded p = given[V(0)];
    CHECK(p.a == 5 && p.b == 0x23 && p.c == 7 && p.mode == kOn && p.flag && sizeof(Padded) == 8);
    Sized s = {V(1), -2, V(-3), 4};
    s.wide <<= V(44); s.narrow -= V(62); s.word -= 5;
    CHECK(s.wide == 1ull << 44 && s.rest == -2 && s.narrow == 63 && s.word == 0xFFFFFFFF && sizeof(Sized) == 16);)",
               {{"given", bytes_of<uint32_t>({0xFFFFE3FD, 0x57})}});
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
    if (int x = V(0)) seen = 100; else if (int x = V(2)) seen += x - 2;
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
      {"template <int N> int f() { return f<N + 1>(); }" + in_main("f<0>();"),
       "'f<256>' passes the limit of 256 nested instantiations of templates"},
      {"template <int N> struct S { S<N + 1> next; };" + in_main("S<0> s;"),
       "'S<256>' passes the limit of 256 nested instantiations of templates"},
      {"template <int N, int K> int f() { return f<N + 1, 2 * K>() + f<N + 1, 2 * K + 1>(); }" +
           in_main("f<0, 0>();"),
       "'f<13, 1809>' passes the limit of 10000 instantiations of templates"},
      {"template <int N> struct S { static const int v = S<N + 1>::v + S<N + 2>::v; };" + in_main("S<0>::v;"),
       "templates and expressions nest past the limit of 1024 levels"},
      {"template <int N> void f() {" + std::string(20'000, ';') + "f<N + 1>(); }" + in_main("f<0>();"),
       "templates pass the limit of 4000000 steps of work"},
  });
}

TEST(HlslTemplates, NameTheirFaults) {
  expect_verdicts({
      {"enum E { A }; template <typename T> struct S {}; template <> struct S<E> {};" + in_main("S<int> s;"),
       "a specialisation for an enum is not supported, since an enum is its underlying type"},
      {"template <typename T> struct S {}; template <> struct S<flaot> {};" + in_main("S<int> s;"),
       "unknown type 'flaot'; did you mean 'float'?"},
      {"namespace a { static int k; } namespace b { static int k; } using namespace a; using namespace b;" +
           in_main("k;"),
       "'k' is ambiguous"},
      {"struct S { static const int k; };" + in_main("S::k;"), "'k' has no value yet"},
      {"template <int N> int f() { return N; }" + in_main("f<1.5>();"),
       "'N' must be an integer, not 'float'"},
      {"template <typename T> T f() { return 0; }" + in_main("f();"),
       "nothing gives the parameter 'T' of 'f'"},
      {"template <typename T> T f(T a, T b) { return a; }" + in_main("f(tid, 2.5);"),
       "'T' would be both 'uint' and 'float'"},
      {"template <typename T> T f(T a, T b) { return a; }" + in_main("f(1.0f, tid);"),
       "'T' would be both 'float' and 'uint'"},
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
      {header + in_main("trace();"), "ray queries, such as 'RayQuery', are not supported"},
      {header + in_main("pick(tid);"), "unbounded arrays of resources are not supported"},
      {header + in_main("heap();"), "descriptor heaps are not supported"},
      {header + in_main("match();"), "'WaveMatch' is not supported"},
      {header + in_main("print();"), "'printf' is not supported"},
      {header + in_main("samples.Load(int2(0, 0), 0);"),
       "multisampled textures, such as 'Texture2DMS', are not supported"},
      {in_main("discard;"), "'discard' statements are not supported"},
      {"Texture2D t; SamplerState s;" + in_main("t.Sample(s, 0.5);"), "'Sample' is not supported"},
  });
}

}  // namespace
}  // namespace lanework::test
