#include "front/wgsl/compile.h"

namespace lanework::test {
namespace {

constexpr const char* kDivergent = "'workgroupBarrier' must be called in uniform control flow";

TEST(WgslBehavior, Statements) {
  expect_verdicts({
      {"fn f() -> i32 { loop { return 1; } }", ""},
      {"fn f() -> i32 { while true { return 1; } }", "'f' can reach its end without returning a value"},
      {"fn f() { loop { continue; break; } }", "this loop never ends: it reaches no 'break' and no 'return'"},
      {"fn f() { loop { switch 0 { default { break; } } } }",
       "this loop never ends: it reaches no 'break' and no 'return'"},
      {"fn f() { loop { continuing { break; } } }",
       "'break' cannot leave a 'continuing' block; end the block with 'break if'"},
      {"fn f() { loop { break; continuing { loop { return; } } } }",
       "'return' cannot be in a 'continuing' block"},
      {"fn f() { loop { if true { continue; } let a = true; continuing { break if a; } } }",
       "this 'continue' skips the declaration of 'a'"},
      {"fn f() { return; let a: u32 = 1.5; }", "expected 'u32' as the initializer, found 'abstract-float'"},
  });
}

TEST(WgslUniformity, ControlFlow) {
  expect_verdicts({
      {in_main("if lane > 0 {} workgroupBarrier();"), ""},
      {in_main("if lane > 0 { return; } workgroupBarrier();"), kDivergent},
      {in_main("if true { return; } else if lane > 0 {} workgroupBarrier();"), ""},
      {in_main("if lane > 0 {} else if true { workgroupBarrier(); }"), kDivergent},
      {in_main("loop { if lane > 0 { break; } } workgroupBarrier();"), ""},
      {in_main("loop { workgroupBarrier(); if lane > 0 { break; } }"), kDivergent},
      {in_main("loop { workgroupBarrier(); if lane > 0 { return; } break; }"), ""},
      {in_main("switch lane { case 0 { break; } default {} } workgroupBarrier();"), ""},
      {in_main("let a = true; if lane > 0 && a { workgroupBarrier(); }"), kDivergent},
      {in_main("var a = true; if lane > 0 { if a { workgroupBarrier(); } }"), kDivergent},
  });
}

TEST(WgslUniformity, Variables) {
  const auto then_wait = [](const std::string& statements) {
    return in_main(statements + " if a > 0 { workgroupBarrier(); }");
  };
  expect_verdicts({
      {then_wait("var a = lane; a = 1;"), ""},
      {then_wait("var a = lane; if true { a = 1; }"), kDivergent},
      {then_wait("var a = lane; if true { a = 1; } else { a = 2; }"), ""},
      {then_wait("var a = 0u; if lane > 0 { a = 1; }"), kDivergent},
      {then_wait("var a = 0u; if true { a = lane; return; }"), ""},
      {then_wait("var a = 0u; loop { if true { break; } a = lane; }"), kDivergent},
      {then_wait("var a = 0u; loop { a = 1; if true { break; } a = lane; }"), ""},
      {then_wait("var a = 0u; var b = 0u; while true { while true { a = b; } b = lane; }"), kDivergent},
      {then_wait("var a = 0u; loop { a = lane; if true { continue; } a = 0; continuing { break if true; } }"),
       kDivergent},
      {then_wait("var v = vec2(lane); v.x = 0; v.y = 0; let a = v.x;"), kDivergent},
      {then_wait("var v = vec2(lane); v.yx = vec2(0); let a = v.x;"), ""},
      {then_wait("var v = array(1, 2); let p = &v[lane]; *p = 0; let a = v[0];"), kDivergent},
  });
}

TEST(WgslUniformity, CallsAndMemory) {
  const std::string helpers = R"(
      var<workgroup> flag: u32;
      fn put(p: ptr<function, u32>, value: u32) { *p = value; }
      fn put_first(p: ptr<function, u32>, unused: ptr<function, u32>, value: u32) { *p = value; }
      fn wait_if(p: ptr<function, u32>) { if *p > 0 { workgroupBarrier(); } }
      fn first(a: u32, b: u32) -> u32 { return a; })";
  constexpr const char* kArgument = "this argument of 'wait_if' must be uniform";
  expect_verdicts({
      {helpers + in_main("var a = lane; put(&a, 1); wait_if(&a);"), ""},
      {helpers + in_main("var a = 1u; put(&a, lane); wait_if(&a);"), kArgument},
      {helpers + in_main("var a = array(lane, 1); put(&a[1], 1); wait_if(&a[0]);"), kArgument},
      {helpers + in_main("var a = 1u; put_first(&a, &a, lane); wait_if(&a);"), kArgument},
      {helpers + in_main("var a = first(1, lane); wait_if(&a);"), ""},
      {helpers + in_main("var a = flag; wait_if(&a);"), kArgument},
      {helpers + in_main("var a = workgroupUniformLoad(&flag); wait_if(&a);"), ""},
  });
}

TEST(WgslUniformity, SubgroupsHaveTheirOwnScopeAndCanBeFiltered) {
  const std::string enable = "enable subgroups;";
  expect_verdicts({
      {enable + in_main("if subgroupAny(lane > 0) { _ = subgroupAdd(1); }"), ""},
      {enable + in_main("if subgroupAny(lane > 0) { workgroupBarrier(); }"), kDivergent},
      {enable + in_main("if lane > 0 { _ = subgroupAdd(1); }"),
       "'subgroupAdd' must be called in uniform control flow"},
      {enable + in_main("_ = subgroupShuffleXor(1, lane);"),
       "this argument of 'subgroupShuffleXor' must be uniform"},
      {enable + in_main("@diagnostic(off, subgroup_uniformity) if lane > 0 { _ = subgroupAdd(1); }"), ""},
  });
  const auto program = wgsl::read(source_of(enable + "diagnostic(warning, subgroup_uniformity);" +
                                            in_main("if lane > 0 { _ = subgroupAdd(1); }")));
  ASSERT_EQ(program->warnings().size(), 1U);
  EXPECT_EQ(program->warnings()[0].severity, Severity::Warning);
}

TEST(WgslAliasing, Calls) {
  const std::string helpers = R"(
      var<private> g: array<u32, 2>;
      var<private> h: u32;
      fn sum(a: ptr<private, u32>, b: ptr<private, u32>) -> u32 { return *a + *b; }
      fn copy(a: ptr<private, u32>, b: ptr<private, u32>) { *a = sum(b, b); }
      fn read_h() -> u32 { return h; }
      fn from_h(a: ptr<private, u32>) { *a = read_h(); })";
  expect_verdicts({
      {helpers + in_main("_ = sum(&h, &h); copy(&g[0], &h); from_h(&g[0]);"), ""},
      {helpers + in_main("let p = &g[1]; copy(&g[0], p);"),
       "'copy' is given two pointers into 'g', and writes through one"},
      {helpers + in_main("from_h(&h);"),
       "'from_h' reaches 'h' both through this pointer and by name, and writes to it"},
  });
}

TEST(WgslAliasing, ManyVariables) {
  std::string text = "fn put(p: ptr<private, u32>) { *p = v130; }";
  for (int i = 0; i < 150; ++i) text += fmt::format("var<private> v{0}: u32; fn f{0}() {{ put(&v{0}); }}", i);
  EXPECT_EQ(error_of(text), "'put' reaches 'v130' both through this pointer and by name, and writes to it");
}

TEST(WgslStages, EachUsesOnlyWhatItMay) {
  const std::string texture =
      "@group(0) @binding(0) var t: texture_2d<f32>; @group(0) @binding(1) var s: sampler;";
  expect_verdicts({
      {"fn f() { discard; }" + in_main(""), ""},
      {"fn f() { discard; } fn g() { f(); }" + in_main("g();"), "the compute stage cannot use 'discard'"},
      {"var<workgroup> w: u32; @fragment fn f() { w = 1; }", "the fragment stage cannot use 'w'"},
      {texture + in_main("_ = textureSample(t, s, vec2f());"),
       "the compute stage cannot use 'textureSample'"},
      {texture + in_main("_ = textureSampleLevel(t, s, vec2f(), 0, vec2(8));"),
       "this argument of 'textureSampleLevel' must be from -8 to 7, not 8"},
      {texture + "@group(0) @binding(0) var<uniform> u: u32;" + in_main("_ = u;"), ""},
      {texture + "@group(0) @binding(0) var<uniform> u: u32;" + in_main("_ = u; _ = t;"),
       "'main' uses two resources at group 0, binding 0"},
  });
}

}  // namespace
}  // namespace lanework::test
