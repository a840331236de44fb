#include <functional>

#include "base/limits.h"
#include "front/wgsl/compile.h"
#include "support/generated_text.h"

namespace lanework::test {
namespace {

constexpr int kLong = 20'000;

void expect_nesting_limit(const std::function<std::string(int)>& source, std::string_view what) {
  EXPECT_EQ(kernel_error_of(source(limits::kNesting)), "");
  for (const int depth : {int{limits::kNesting} + 1, kLong}) {
    EXPECT_EQ(error_of(source(depth)), fmt::format("{} nest more than 256 deep, which is the limit", what));
  }
}

TEST(WgslLimits, NestingOfExpressions) {
  for (const char* opening : {"(", "abs(", "lane + lane * ("}) {
    expect_nesting_limit(
        [&](int depth) { return in_main("_ = " + nested(depth, opening, "lane", ")") + ";"); },
        "expressions");
  }
  expect_nesting_limit([](int depth) { return in_main("_ = " + repeated(depth, "~") + "lane;"); },
                       "expressions");
  expect_nesting_limit(
      [](int depth) { return in_main("var v: vec2f; _ = v" + repeated(depth, ".yx") + ";"); }, "expressions");
}

TEST(WgslLimits, NestingOfStatements) {
  for (const char* opening :
       {"{{", "if lane > 0 {{", "for (var i = 0; i < 2; i++) {{ if lane > 0 && i > 0 {{ continue; }}"}) {
    const int extra =
        std::string_view(opening).starts_with("for") ? 2 : 1;  // The function's body, and the `if`.
    expect_nesting_limit([&](int depth) { return in_main(nested(depth - extra, opening, "", "}}")); },
                         "statements");
  }
}

TEST(WgslLimits, NestingOfTypes) {
  for (const char* link : {"alias T{1} = array<T{0}, 1>;", "struct T{1} {{ inner: T{0} }}"}) {
    expect_nesting_limit(
        [&](int depth) {
          return "alias T0 = f32;" + repeated(depth, link) + in_main(fmt::format("var a: T{};", depth));
        },
        "types");
  }
}

TEST(WgslLimits, FlatChainsHaveNone) {
  const std::string barrier = "workgroupBarrier();";
  for (const std::string& source : {
           in_main(barrier + "let a = lane" + repeated(kLong, " + lane") + ";"),
           in_main(barrier + "let a = true" + repeated(kLong, " && lane != {0}") + ";"),
           in_main(barrier + "var a = 0; " + repeated(kLong, "if lane == {0} {{ a = {1}; }} else ") + "{}"),
           in_main(barrier + "let p0 = lane;" + repeated(kLong, "let p{1} = p{0};")),
           "const c = 0" + repeated(kLong, " + {0}") + ";" + in_main("_ = c;"),
           in_main("_ = c0;") + repeated(kLong, "const c{0} = c{1} + 1;") +
               fmt::format("const c{} = 0;", kLong),
           in_main("f0();") + repeated(kLong, "fn f{0}() {{ f{1}(); }}") +
               fmt::format("fn f{}() {{ {} }}", kLong, barrier),
       }) {
    EXPECT_EQ(kernel_error_of(source), "") << source.substr(0, 200);
  }
}

TEST(WgslLimits, ManyVariablesInManyBranches) {
  constexpr int kCount = 5000;
  const std::string exits = repeated(kCount, "v{0}++; if v{0} > 9 {{ break; }}");
  EXPECT_EQ(error_of(in_main(repeated(kCount, "var v{0} = 0;") + "loop { workgroupBarrier();" + exits + "}")),
            "");
}

TEST(WgslLimits, WhatDoublesStaysSmall) {
  const std::string constants = "const c0 = 1;" + repeated(28, "const c{1} = array(c{0}, c{0});");
  EXPECT_EQ(error_of(constants + "var<private> a = c28;"), "");
  EXPECT_EQ(kernel_error_of(constants + in_main("let a = c28[lane];")),
            "this value holds 268435456 scalars; the limit is 1000000");
  EXPECT_EQ(error_of("const c = array<f32, 1000000000>(); const_assert c[999999999] == 0;"), "");
  EXPECT_EQ(error_of("alias S0 = f32;" + repeated(64, "struct S{1} {{ a: S{0}, b: S{0} }}")),
            "this type takes 4294967296 bytes; the limit is under 4 GiB");
  EXPECT_EQ(kernel_error_of(in_main("f64();") + "fn f0() { workgroupBarrier(); }" +
                            repeated(64, "fn f{1}() {{ f{0}(); f{0}(); }}")),
            "");
}

TEST(WgslLimits, Memory) {
  const auto workgroup = [](int count) {
    return fmt::format("var<workgroup> a: array<u32, {}>;", count) + in_main("_ = a[0];");
  };
  EXPECT_EQ(kernel_error_of(workgroup(16384)), "");
  EXPECT_EQ(kernel_error_of(workgroup(16385)),
            "'main' needs 65540 bytes of workgroup memory; the limit is 64 KiB");

  const std::string halves =
      "var<private> a: array<u32, 8192>; fn f() { var b: array<u32, 8192>; a[0] = b[0]; }";
  EXPECT_EQ(kernel_error_of(halves + in_main("f(); f();")), "");
  EXPECT_EQ(kernel_error_of(halves + in_main("var c: u32; f();")),
            "'main' needs 65540 bytes of private memory for each invocation; the limit is 64 KiB");
}

TEST(WgslLimits, Warnings) {
  EXPECT_EQ(wgsl::read(source_of(repeated(1000, "diagnostic(off, rule{0});")))->warnings().size(), 100U);
}

TEST(WgslLimits, Sizes) {
  EXPECT_EQ(error_of("struct S {" + repeated(256, "@location({0}) m{0}: f32,") + "} @fragment fn f(s: S) {}"),
            "a struct of inputs or outputs has more than 255 members, which is the limit");
  EXPECT_EQ(error_of(std::string(limits::kSourceBytes + 1, ' ')),
            "the source has 16777217 bytes; the limit is 16 MiB");
  EXPECT_EQ(error_of("fn f(" + repeated(256, "p{0}: u32,") + ") {}"),
            "a function has more than 255 parameters, which is the limit");
  EXPECT_EQ(error_of("const a = " + std::string(kLong, 'x') + ";"),
            "unknown name '" + std::string(99, 'x') + "...'");
}

}  // namespace
}  // namespace lanework::test
