#include <functional>

#include "base/limits.h"
#include "front/hlsl/compile.h"
#include "support/generated_text.h"

namespace lanework::test {
namespace {

constexpr int kLong = 20'000;

void expect_nesting_limit(const std::function<std::string(int)>& source, std::string_view what) {
  EXPECT_EQ(error_of(source(limits::kNesting)), "");
  for (const int depth : {int{limits::kNesting} + 1, kLong})
    EXPECT_EQ(error_of(source(depth)), fmt::format("{} nest more than 256 deep, which is the limit", what));
}

TEST(HlslLimits, NestingOfExpressions) {
  for (const char* opening :
       {"(", "abs(", "uint(", "tid || tid && tid | tid ^ tid & tid == tid < tid << tid + tid * ("})
    expect_nesting_limit([&](int depth) { return in_main(nested(depth, opening, "tid", ")") + ";"); },
                         "expressions");
  for (const char* prefix : {"~", "(uint)", "tid = ", "tid ? 1 : ", "sizeof "})
    expect_nesting_limit([&](int depth) { return in_main(repeated(depth, prefix) + "tid;"); }, "expressions");
  expect_nesting_limit([](int depth) { return in_main("tid" + repeated(depth, ".x") + ";"); }, "expressions");
  expect_nesting_limit([](int depth) { return in_main("int x = " + nested(depth, "{{", "1", "}}") + ";"); },
                       "expressions");
}

TEST(HlslLimits, NestingOfStatements) {
  for (const char* opening : {"{{", "if (tid) {{", "for (int i = 0; i < tid; ++i) {{ continue;",
                              "switch (tid) {{ case 0: tid++; case 1:"})
    expect_nesting_limit([&](int depth) { return in_main(nested(depth, opening, "", "}}")); }, "statements");
  expect_nesting_limit([](int depth) { return in_main(repeated(depth, "while (tid) ") + ";"); },
                       "statements");
}

TEST(HlslLimits, NestingOfTypesAndScopes) {
  expect_nesting_limit([](int depth) { return "static int x" + repeated(depth, "[1]") + ";"; }, "types");
  expect_nesting_limit(
      [](int depth) { return "typedef int T0;" + repeated(depth, "struct T{1} {{ T{0} x; }};"); }, "types");
  expect_nesting_limit([](int depth) { return nested(depth, "namespace n {{", "", "}}"); }, "declarations");
  EXPECT_EQ(error_of(nested(kLong, "Buffer<", "int", ">") + " b;"),
            "types nest more than 256 deep, which is the limit");
  EXPECT_EQ(error_of(in_main(repeated(kLong, "n::") + "x;")),
            "scopes nest more than 256 deep, which is the limit");
}

TEST(HlslLimits, FlatChainsHaveNone) {
  for (const char* link : {" + tid", " && tid", ", tid", " * 1.5"})
    EXPECT_EQ(error_of(in_main("tid" + repeated(kLong, link) + ";")), "") << link;
  EXPECT_EQ(error_of(in_main(repeated(kLong, "if (tid == {0}) tid++; else ") + ";")), "");
  EXPECT_EQ(error_of(in_main("switch (tid) {" + repeated(kLong, "case {0}: tid++;") + "default: ; }")), "");
  EXPECT_EQ(error_of("void f0() {}" + repeated(kLong, "void f{1}() {{ f{0}(); }}") + in_main("f20000();")),
            "");
  EXPECT_EQ(
      error_of("static int x0;" + repeated(kLong / 2, "static int x{1} = x{0};") + in_main("x10000++;")), "");
  EXPECT_EQ(error_of("cbuffer C {" + repeated(kLong, "int x{0};") + "}" + in_main("tid = x7;")), "");
}

TEST(HlslLimits, WhatDoublesAtEachStepIsSharedOrRefused) {
  const std::string types = "struct T0 { float3 x; };" + repeated(26, "struct T{1} {{ T{0} a, b; }};");
  EXPECT_EQ(
      error_of(types + "StructuredBuffer<T26> big;" + in_main("tid = big[0]" + repeated(26, ".b") + ".x.y;")),
      "");
  EXPECT_EQ(error_of(types + in_main("(T26)1;")), "this value holds 201326592 scalars; the limit is 1000000");
  EXPECT_EQ(error_of(types + "struct U { T26 a[4]; };"),
            "this type takes 4294967296 bytes; the limit is under 4 GiB");
  EXPECT_EQ(error_of(in_main(repeated(kLong, "(int[100000])1;"))),
            "the arrays and structs that are converted part by part pass the limit of 1000000 parts");
}

TEST(HlslLimits, OfKernels) {
  expect_verdicts({
      {"[numthreads(32, 32, 1)] void main() {}", ""},
      {"[numthreads(32, 32, 2)] void main() {}", "a group of 32 x 32 x 2 passes the limit of 1024 threads"},
      {"[WaveSize(16, 64)] [numthreads(1, 1, 1)] void main() {}", ""},
      {"[WaveSize(16)] [numthreads(1, 1, 1)] void main() {}", "this entry point cannot run in waves of 32"},
      {"groupshared int a[16384], unused[9];" + in_main("a[0] = 1;"), ""},
      {"groupshared int a[16385];" + in_main("a[0] = 1;"),
       "'main' needs 65540 bytes of groupshared memory; the limit is 64 KiB"},
      {"static int a[9000]; void f() { int b[9000]; b[0] = a[0]; }" + in_main("f();"),
       "'main' needs 72000 bytes of private memory for each thread; the limit is 64 KiB"},
  });
}

TEST(HlslLimits, OfTheCodeOfOneFunction) {
  EXPECT_EQ(error_of(in_main("float4x4 m;" + repeated(kLong * 4, "m = m * m;"))),
            "the code up to here passes the limit of 1000000 instructions");
}

TEST(HlslLimits, OfFunctions) {
  expect_verdicts({
      {"void f(" + repeated(255, "int x{0}, ") + "int last);", "'f' has 256 parameters; the limit is 255"},
      {repeated(256, "void f(int x[{1}]);"), "'f' passes the limit of 255 overloads"},
      {repeated(1025, "[numthreads(1, 1, 1)] void f{0}() {{}}"),
       "a source can have at most 1024 entry points"},
  });
}

}  // namespace
}  // namespace lanework::test
