// Whole messages, as users see them, and then the first lines of many more.
#include "front/hlsl/compile.h"

namespace lanework::test {
namespace {

/// With a line break before, so that it lines up in a raw string.
std::string message_for(const std::string& text) { return "\n" + report_on(text); }

TEST(HlslMessage, MisspeltName) {
  EXPECT_EQ(message_for("uint f(uint count) {\n"
                        "  return cuont + 1;\n"
                        "}"),
            R"(
test.hlsl:2:10: error: unknown name 'cuont'; did you mean 'count'?
    2 |   return cuont + 1;
      |          ^~~~~
)");
}

TEST(HlslMessage, MisspeltIntrinsic) {
  EXPECT_EQ(message_for("void f() { GroupMemoryBarrierWithGroupsync(); }"), R"(
test.hlsl:1:12: error: unknown function 'GroupMemoryBarrierWithGroupsync'; did you mean 'GroupMemoryBarrierWithGroupSync'?
    1 | void f() { GroupMemoryBarrierWithGroupsync(); }
      |            ^~~~~~~~~~~~~~~~~~~~~~~~~~~~~~~
)");
}

TEST(HlslMessage, MisspeltType) {
  EXPECT_EQ(message_for("StructuredBufer<float> x;"), R"(
test.hlsl:1:1: error: unknown type 'StructuredBufer'; did you mean 'StructuredBuffer'?
    1 | StructuredBufer<float> x;
      | ^~~~~~~~~~~~~~~
)");
}

TEST(HlslMessage, MisspeltMember) {
  EXPECT_EQ(message_for("struct Params { uint width; };\n"
                        "uint f(Params p) { return p.widht; }"),
            R"(
test.hlsl:2:29: error: 'Params' has no member 'widht'; did you mean 'width'?
    2 | uint f(Params p) { return p.widht; }
      |                             ^~~~~
)");
}

TEST(HlslMessage, MisspeltSemantic) {
  EXPECT_EQ(message_for("[numthreads(1, 1, 1)]\n"
                        "void main(uint3 id : SV_DispatchThreadIdx) {}"),
            R"(
test.hlsl:2:22: error: 'SV_DispatchThreadIdx' is not a system value of compute shaders; did you mean 'SV_DispatchThreadID'?
    2 | void main(uint3 id : SV_DispatchThreadIdx) {}
      |                      ^~~~~~~~~~~~~~~~~~~~
)");
}

TEST(HlslMessage, MissingSemicolon) {
  EXPECT_EQ(message_for("void f() {\n"
                        "  int x = 1\n"
                        "  int y = 2;\n"
                        "}"),
            R"(
test.hlsl:2:12: error: expected ';' after the declaration, found 'int'
    2 |   int x = 1
      |            ^
)");
}

TEST(HlslMessage, StructWithoutASemicolon) {
  EXPECT_EQ(message_for("struct S { int x; }\n"
                        "static int y;"),
            R"(
test.hlsl:1:20: error: expected ';' after the struct, found 'static'
    1 | struct S { int x; }
      |                    ^
)");
}

TEST(HlslMessage, UnclosedBracket) {
  EXPECT_EQ(message_for("int f(int x) {\n"
                        "  return (x + 1;\n"
                        "}"),
            R"(
test.hlsl:2:16: error: expected ')', found ';'
    2 |   return (x + 1;
      |                ^
test.hlsl:2:10: note: to match this '('
    2 |   return (x + 1;
      |          ^
)");
}

TEST(HlslMessage, UseBeforeDeclaration) {
  EXPECT_EQ(message_for("int f() { return g(); }\n"
                        "int g() { return 1; }"),
            R"(
test.hlsl:1:18: error: 'g' is used before it is declared
    1 | int f() { return g(); }
      |                  ^
test.hlsl:2:5: note: it is declared here
    2 | int g() { return 1; }
      |     ^
)");
}

TEST(HlslMessage, WriteToAReadOnlyBuffer) {
  EXPECT_EQ(message_for("StructuredBuffer<float> x;\n"
                        "void f() { x[0] = 1; }"),
            R"(
test.hlsl:2:12: error: 'x' cannot be written: it is a 'StructuredBuffer<float>'
    2 | void f() { x[0] = 1; }
      |            ^~~~
test.hlsl:1:25: note: it is declared here
    1 | StructuredBuffer<float> x;
      |                         ^
)");
}

TEST(HlslMessage, WrongArgument) {
  EXPECT_EQ(message_for("void g(int a, float3 b) {}\n"
                        "void f() { g(1, float2(1, 2)); }"),
            R"(
test.hlsl:2:17: error: argument 2 of 'g' must be 'float3', not 'float2'
    2 | void f() { g(1, float2(1, 2)); }
      |                 ^~~~~~~~~~~~
test.hlsl:1:22: note: the parameter is here
    1 | void g(int a, float3 b) {}
      |                      ^
)");
}

TEST(HlslMessage, AmbiguousCall) {
  EXPECT_EQ(message_for("void g(int a, float b) {}\n"
                        "void g(float a, int b) {}\n"
                        "void f() { g(1, 2); }"),
            R"(
test.hlsl:3:12: error: several overloads of 'g' fit (int, int) equally well
    3 | void f() { g(1, 2); }
      |            ^~~~~~~
test.hlsl:1:6: note: this one takes (int, float)
    1 | void g(int a, float b) {}
      |      ^
test.hlsl:2:6: note: this one takes (float, int)
    2 | void g(float a, int b) {}
      |      ^
)");
}

TEST(HlslMessage, Recursion) {
  EXPECT_EQ(message_for("void g();\n"
                        "void f() { g(); }\n"
                        "void g() { f(); }"),
            R"(
test.hlsl:2:12: error: 'g' calls itself, and HLSL has no recursion
    2 | void f() { g(); }
      |            ^
test.hlsl:3:12: note: 'g' calls 'f'
    3 | void g() { f(); }
      |            ^
)");
}

TEST(HlslMessage, MissingReturn) {
  EXPECT_EQ(message_for("int f(bool b) {\n"
                        "  if (b) return 1;\n"
                        "}"),
            R"(
test.hlsl:3:1: error: 'f' can get here without returning a value
    3 | }
      | ^
test.hlsl:1:1: note: it must return 'int'
    1 | int f(bool b) {
      | ^~~
)");
}

TEST(HlslMessage, VectorCondition) {
  EXPECT_EQ(message_for("void f(float2 v) { if (v > 0) {} }"), R"(
test.hlsl:1:24: error: a condition must be a scalar, not 'bool2'
    1 | void f(float2 v) { if (v > 0) {} }
      |                        ^~~~~
note: 'any' and 'all' make one bool of several
)");
}

TEST(HlslMessage, OverlappingPackoffsets) {
  EXPECT_EQ(message_for("cbuffer C {\n"
                        "  float3 a : packoffset(c0);\n"
                        "  float b : packoffset(c0.z);\n"
                        "}"),
            R"(
test.hlsl:3:9: error: 'b' overlaps 'a'
    3 |   float b : packoffset(c0.z);
      |         ^
test.hlsl:2:10: note: that takes bytes 0 to 11
    2 |   float3 a : packoffset(c0);
      |          ^
)");
}

TEST(HlslMessage, ThroughAMacro) {
  EXPECT_EQ(message_for("#define SCALED(x) ((x) * scale)\n"
                        "float f(float y) { return SCALED(y); }"),
            R"(
test.hlsl:2:27: error: unknown name 'scale'
    2 | float f(float y) { return SCALED(y); }
      |                           ^~~~~~~~~
test.hlsl:1:9: note: in the expansion of this macro
    1 | #define SCALED(x) ((x) * scale)
      |         ^~~~~~
)");
}

TEST(HlslMessage, Warnings) {
  EXPECT_EQ(message_for("const float kPi = 3.14;\n"
                        "float2 f(float3 v) { return v; }"),
            R"(
test.hlsl:1:19: warning: this initialiser is ignored, since 'kPi' comes from a constant buffer
    1 | const float kPi = 3.14;
      |                   ^~~~
note: a constant of the source's own is 'static const'
test.hlsl:2:29: warning: this 'float3' is cut down to 'float2'
    2 | float2 f(float3 v) { return v; }
      |                             ^
)");
}

TEST(HlslMessage, AShiftThatCompilersReadDifferently) {
  EXPECT_EQ(message_for("uint f(int n) { return 0xFFFFFFFF >> n | 0x80000000 << n | 255 >> n; }"), R"(
test.hlsl:1:24: warning: this is shifted as 'uint', but DXC would take 'int' from the count
    1 | uint f(int n) { return 0xFFFFFFFF >> n | 0x80000000 << n | 255 >> n; }
      |                        ^~~~~~~~~~
note: a suffix 'u' or a cast makes them agree
)");
}

TEST(HlslMessage, WhatIsNotSupportedIsNamed) {
  expect_verdicts({
      {"double f(double d) { return d % 2; }", "'%' does not take doubles"},
      {"static const uint x = 18446744073709551616;", "18446744073709551616 does not fit in 64 bits"},
      {"layout(local_size_x = 8) in;", "this is GLSL, and lanework reads only HLSL and WGSL"},
      {"#pragma kernel mian\n" + in_main(""),
       "'#pragma kernel' names 'mian', but no such function has 'numthreads'"},
  });
}

TEST(HlslMessage, Syntax) {
  expect_verdicts({
      {"void f() { int x = 09; }", "'09' is not a valid number"},
      {"void f() { float x = 1.0q; }", "'1.0q' is not a valid number"},
      {"void f() { int in; }", "expected a name to declare, found 'in'"},
      {"void f() { else {} }", "this 'else' follows no 'if'"},
      {"void f() { case 1: ; }", "'case' must stand directly inside a 'switch'"},
      {"void f() { void g() {} }", "expected '=' or ';', found '('"},
      {"void f() { int2 x; x = {1, 2}; }", "expected an expression, found '{'"},
      {"void f() {", "expected '}', but the source ends"},
      {"void f(int x) { switch (x) { default: ; default: ; } }", "a 'switch' can have only one 'default'"},
  });
}

TEST(HlslMessage, Types) {
  expect_verdicts({
      {"void f() { flaot x; }", "unknown type 'flaot'; did you mean 'float'?"},
      {"vector<int, 5> v;", "the size of a vector must be from 1 to 4, not 5"},
      {"static int a[0];", "the length of an array must be at least 1, not 0"},
      {"static int a[];", "this array needs a length"},
      {"uint n; static int a[n];", "the length of an array must be a constant expression"},
      {"struct S { S s; };", "'S' cannot hold itself"},
      {"ConstantBuffer<float> c;", "a 'ConstantBuffer' holds a struct, not 'float'"},
      {"struct S { int x; }; Buffer<S> b;", "a 'Buffer' holds scalars or vectors, not 'S'"},
      {"static float3 v = {1, 2};", "'float3' needs 3 scalars, but this list has 2"},
      {"static float4 v = float4(1, 2);", "'float4' needs 4 scalars, but is given 2"},
      {"static float3 v = float2(1, 2);", "cannot convert 'float2' to 'float3'"},
      {"struct S { int x; }; static S s = S(1);", "'S' has no constructor"},
      {"struct S { int x, y; }; static S s = (S)float2(1, 2); static int3 v = (int3)s;",
       "cannot cast 'S' to 'int3'"},
  });
}

TEST(HlslMessage, Expressions) {
  expect_verdicts({
      {"float f(float x) { return x & 1; }", "'&' takes integers, not 'float'"},
      {"float f(float2 v) { return v.z; }", "'float2' has no member 'z'"},
      {"float f(float2x2 m) { return m._m02; }", "'float2x2' has no member '_m02'"},
      {"void f(float2 v) { v.xx = 1; }", "a swizzle that is assigned to cannot repeat a component"},
      {"void f(const int x) { x++; }", "'x' cannot be written: it is const"},
      {"void f(int x) { x + 1 = 2; }", "this cannot be assigned to: it is a value, not a variable"},
      {"cbuffer C { int x; } void f() { x = 1; }", "'x' cannot be written: it is in a constant buffer"},
      {"int f(int a[2]) { return a[2]; }", "index 2 is out of bounds for 'int[2]'"},
      {"int f(int x) { return x[0]; }", "'int' cannot be indexed"},
      {"ByteAddressBuffer b; uint f() { return b[0]; }", "'ByteAddressBuffer' cannot be indexed"},
      {"bool2 f(bool2 b) { return b && true; }",
       "HLSL 2021 allows only scalars to decide '&&'; this is taken as 'and'"},
      {"bool f(int a[1]) { return a || true; }", "an operand of '||' must be a scalar, not 'int[1]'"},
      {"void f(float2x2 m, float3 v) { m + v; }", "'+' cannot combine 'float2x2' and 'float3'"},
      {"struct S { int x; }; void f(S s) { -s; }", "'-' takes scalars, vectors and matrices, not 'S'"},
      {"int f() { return 1 / 0; }", "division by zero"},
  });
}

TEST(HlslMessage, Calls) {
  expect_verdicts({
      {"float f() { return clamp(1.0, 2.0); }", "'clamp' takes 3 arguments, but is given 2"},
      {"uint f() { return countbits(1.5); }", "'countbits' takes integers, not 'float'"},
      {"uint f(half h) { return asuint(h); }", "'asuint' takes 32-bit numbers, not 'half'"},
      {"void g(out int x); void f() { g(1); }", "this cannot be assigned to: it is a value, not a variable"},
      {"void g(int2 x); void g(int3 x); void f(int a[2]) { g(a); }", "no overload of 'g' takes (int[2])"},
      {"void f(int x) { InterlockedAdd(x, 1); }",
       "'InterlockedAdd' works only on buffers and 'groupshared' variables"},
      {"groupshared float x; void f() { InterlockedAdd(x, 1); }",
       "'InterlockedAdd' works on an integer of 32 or 64 bits, not on 'float'"},
      {"ByteAddressBuffer b; void f() { b.Store(0, 1); }",
       "a 'ByteAddressBuffer' has no 'Store', since it cannot be written"},
      {"ByteAddressBuffer b; void f() { b.load(0); }",
       "'ByteAddressBuffer' has no method 'load'; did you mean 'Load'?"},
      {"struct S { int x; int get() { return x; } }; int f() { return S::get(); }",
       "'get' is a method, and needs an object"},
      {"void g(); [numthreads(1, 1, 1)] void main() { g(); }", "'g' is called, but never defined"},
  });
}

TEST(HlslMessage, Declarations) {
  expect_verdicts({
      {"static int x; static float x;", "'x' is declared twice"},
      {"void f() {} void f() {}", "'f' is defined twice"},
      {"void f() { const int x; }", "'x' needs an initialiser, since it is const"},
      {"void f() { groupshared int x; }", "a 'groupshared' variable must be declared outside functions"},
      {"struct S { uint n; void count() { InterlockedAdd(n, 1); } };" + in_main("S own; own.count();"),
       "'InterlockedAdd' works only on buffers and 'groupshared' variables"},
      {"void f() { break; }", "'break' must be inside a loop or a 'switch'"},
      {"void f(int x) { switch (x) { case 1: case 1: ; } }", "this case appears twice"},
      {"int f() { return; }", "'f' returns 'int', not 'void'"},
      {"RWBuffer<int> b : register(t0);",
       "expected a register for a buffer that can be written, such as 'u0', found 't0'"},
      {"cbuffer C { float2 v : packoffset(c0.w); }",
       "'v' cannot be packed here: it would cross the end of a row"},
      {"[numthread(1, 1, 1)] void main() {}", "unknown attribute 'numthread'; did you mean 'numthreads'?"},
      {"[numthreads(1, 1)] void main() {}", "'numthreads' takes 3 sizes, not 2"},
      {"[numthreads(1, 1, 1)] void main(uint x) {}", "this input of an entry point needs a semantic"},
      {"[numthreads(1, 1, 1)] void main(uint4 x : SV_GroupID) {}",
       "'SV_GroupID' is a 'uint3', not a 'uint4'"},
      {"Buffer<int> a : register(t0), b : register(t0); [numthreads(1, 1, 1)] void main() { a[b[0]]; }",
       "'main' uses two resources in register t0 of space 0"},
  });
}

}  // namespace
}  // namespace lanework::test
