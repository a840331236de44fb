// Whole messages, as users see them.
#include "front/wgsl/compile.h"

namespace lanework::test {
namespace {

/// With a line break before and after, so that it lines up in a raw string.
std::string message_for(const std::string& text) {
  const auto source = source_of(text);
  try {
    wgsl::read(source);
    return "";
  } catch (const CompileError& error) {
    return "\n" + render(error.diagnostic, *source) + "\n";
  }
}

TEST(WgslMessage, MisspeltName) {
  EXPECT_EQ(message_for("fn f(count: u32) -> u32 {\n"
                        "  return cuont + 1;\n"
                        "}"),
            R"(
test.wgsl:2:10: error: unknown name 'cuont'; did you mean 'count'?
    2 |   return cuont + 1;
      |          ^~~~~
)");
}

TEST(WgslMessage, MisspeltBuiltin) {
  EXPECT_EQ(message_for("fn f() { workgroupbarrier(); }"), R"(
test.wgsl:1:10: error: unknown name 'workgroupbarrier'; did you mean 'workgroupBarrier'?
    1 | fn f() { workgroupbarrier(); }
      |          ^~~~~~~~~~~~~~~~
)");
}

TEST(WgslMessage, MisspeltMember) {
  EXPECT_EQ(message_for("struct Params { width: u32 }\n"
                        "fn f(p: Params) { _ = p.widht; }"),
            R"(
test.wgsl:2:25: error: 'Params' has no member 'widht'; did you mean 'width'?
    2 | fn f(p: Params) { _ = p.widht; }
      |                         ^~~~~
)");
}

TEST(WgslMessage, MissingSemicolon) {
  EXPECT_EQ(message_for("fn f() {\n"
                        "  let a = 1\n"
                        "  let b = 2;\n"
                        "}"),
            R"(
test.wgsl:2:12: error: expected ';' after the statement, found 'let'
    2 |   let a = 1
      |            ^
)");
}

TEST(WgslMessage, UnclosedBrace) {
  EXPECT_EQ(message_for("fn f() {\n"
                        "  if true {\n"
                        "}\n"),
            R"(
test.wgsl:3:2: error: expected '}', but the source ends
    3 | }
      |  ^
test.wgsl:1:8: note: to close this
    1 | fn f() {
      |        ^
)");
}

TEST(WgslMessage, DeclarationFromC) {
  EXPECT_EQ(message_for("fn f() { float x = 1.0; }"), R"(
test.wgsl:1:10: error: a statement cannot start with two names
    1 | fn f() { float x = 1.0; }
      |          ^~~~~
note: a variable is declared as 'var name: type'
)");
}

TEST(WgslMessage, MixedOperands) {
  EXPECT_EQ(message_for("fn f(i: u32) { _ = 0.5f * i; }"), R"(
test.wgsl:1:20: error: '*' cannot take 'f32' and 'u32'
    1 | fn f(i: u32) { _ = 0.5f * i; }
      |                    ^~~~~~~~
note: convert one of them, for example with f32(...)
)");
}

TEST(WgslMessage, WrongArgument) {
  EXPECT_EQ(message_for("fn half(x: f32) -> f32 { return x / 2; }\n"
                        "fn f(i: u32) { _ = half(i); }"),
            R"(
test.wgsl:2:25: error: expected 'f32' for parameter 'x' of 'half', found 'u32'
    2 | fn f(i: u32) { _ = half(i); }
      |                         ^
note: convert it with f32(...)
)");
}

TEST(WgslMessage, NoOverload) {
  EXPECT_EQ(message_for("fn f(v: vec3f) { _ = mix(v, v, 1u); }"), R"(
test.wgsl:1:22: error: 'mix' cannot take (vec3<f32>, vec3<f32>, u32)
    1 | fn f(v: vec3f) { _ = mix(v, v, 1u); }
      |                      ^~~~~~~~~~~~~
note: it takes (T, T, T), where T is f32 or f16, or a vector of it
note: it takes (vecN<S>, vecN<S>, S), where S is f32 or f16
)");
}

TEST(WgslMessage, AssignmentToLet) {
  EXPECT_EQ(message_for("fn f() {\n"
                        "  let total = 0;\n"
                        "  total += 1;\n"
                        "}"),
            R"(
test.wgsl:3:3: error: 'total' cannot be assigned to
    3 |   total += 1;
      |   ^~~~~
test.wgsl:2:7: note: it is not declared with 'var'
    2 |   let total = 0;
      |       ^~~~~
)");
}

TEST(WgslMessage, ReadOnlyBuffer) {
  EXPECT_EQ(message_for("@group(0) @binding(0) var<storage> out: array<f32>;\n"
                        "fn f() { out[0] = 1; }"),
            R"(
test.wgsl:2:10: error: 'out' is read-only
    2 | fn f() { out[0] = 1; }
      |          ^~~~~~
test.wgsl:1:36: note: it is declared here
    1 | @group(0) @binding(0) var<storage> out: array<f32>;
      |                                    ^~~
note: to write to 'storage' memory, declare it 'read_write'
)");
}

TEST(WgslMessage, BoolInBuffer) {
  EXPECT_EQ(message_for("struct Params { on: bool }\n"
                        "@group(0) @binding(0) var<uniform> params: Params;"),
            R"(
test.wgsl:2:44: error: 'Params' cannot be in 'uniform' memory: its part 'bool' has no layout that the host shares; use u32 for bool
    2 | @group(0) @binding(0) var<uniform> params: Params;
      |                                            ^~~~~~
)");
}

TEST(WgslMessage, NotConstant) {
  EXPECT_EQ(message_for("fn f(n: u32) { var a: array<f32, 2 * n>; }"), R"(
test.wgsl:1:38: error: an array's count must be made of constants and overrides, and cannot use 'n'
    1 | fn f(n: u32) { var a: array<f32, 2 * n>; }
      |                                      ^
test.wgsl:1:6: note: it is declared here
    1 | fn f(n: u32) { var a: array<f32, 2 * n>; }
      |      ^
)");
}

TEST(WgslMessage, Recursion) {
  EXPECT_EQ(message_for("fn even() { odd(); }\n"
                        "fn odd() { even(); }"),
            R"(
test.wgsl:2:12: error: 'even' calls itself, but WGSL has no recursion
    2 | fn odd() { even(); }
      |            ^~~~
test.wgsl:1:13: note: 'even' uses 'odd' here
    1 | fn even() { odd(); }
      |             ^~~
)");
}

TEST(WgslMessage, DivergentBarrier) {
  EXPECT_EQ(message_for("fn wait() { workgroupBarrier(); }\n"
                        "@compute @workgroup_size(8)\n"
                        "fn main(@builtin(local_invocation_index) lane: u32) {\n"
                        "  if lane > 4 { return; }\n"
                        "  wait();\n"
                        "}"),
            R"(
test.wgsl:5:3: error: 'wait' must be called in uniform control flow
    5 |   wait();
      |   ^~~~~~
test.wgsl:1:13: note: because it reaches this call of 'workgroupBarrier'
    1 | fn wait() { workgroupBarrier(); }
      |             ^~~~~~~~~~~~~~~~~~
test.wgsl:4:6: note: control flow depends on this
    4 |   if lane > 4 { return; }
      |      ^~~~~~~~
test.wgsl:3:42: note: this input differs between invocations
    3 | fn main(@builtin(local_invocation_index) lane: u32) {
      |                                          ^~~~
)");
}

}  // namespace
}  // namespace lanework::test
