#include "front/wgsl/compile.h"

namespace lanework::test {
namespace {

TEST(WgslSyntax, EveryLineBreakEndsAComment) {
  for (const char* line_break : {"\n", "\v", "\f", "\r", "\r\n", "\u0085", "\u2028", "\u2029"}) {
    EXPECT_EQ(error_of(fmt::format("// comment{}const_assert false;", line_break)),
              "this assertion is false");
  }
  expect_verdicts({{"// comment\u200econst_assert false;", ""}, {"const\u200ea\u200f=\t1;", ""}});
}

TEST(WgslSyntax, Text) {
  using namespace std::string_literals;
  expect_verdicts({
      {"", ""},
      {"/* a /* nested */ comment */", ""},
      {"/* a /* nested comment */", "this comment is never closed"},
      {"\ufeffconst a = 1;", "unexpected byte order mark (U+FEFF)"},
      {"const\u00a0a = 1;", "unexpected character U+00A0"},
      {"// \0"s, "the source contains a null character"},
      {"// \xc0\x80", "the source is not valid UTF-8"},
      {"// \xed\xa0\x80", "the source is not valid UTF-8"},
      {"const a\xe2\x82", "the source is not valid UTF-8"},
  });
}

TEST(WgslSyntax, Names) {
  expect_verdicts({
      {"const größe = 1; const 幅 = größe; const \u2118 = 幅; const a\u00b7b\u0301 = 1; const _0 = 1;", ""},
      {"const \u0301a = 1;", "unexpected character U+0301"},
      {"const \u037a = 1;", "unexpected character U+037A"},
      {"const a\U0001F600 = 1;", "unexpected character U+1F600"},
      {"const __a = 1;", "a name cannot start with two underscores"},
      {"const filter = 1;", "'filter' is a reserved word in WGSL"},
      {"const f32 = 1; const read = f32; fn max(vec2: i32) -> i32 { return vec2 + read; }", ""},
      {"const a = b; const b = 1;", ""},
      {"const a = 1; fn f() { let a = a; { let a = a; } }", ""},
      {"fn f(a: i32) { let a = 1; }", "'a' is declared twice"},
      {"fn f() { { let a = 1; } _ = a; }", "unknown name 'a'"},
      {"struct S { next: array<S, 2> }", "'S' is defined in terms of itself"},
  });
}

TEST(WgslSyntax, Numbers) {
  expect_verdicts({
      {"const_assert 0x1f == 31 && 1.e1 == 10 && .5 == 0x.8 && 01.5 == 0X1.8p0 && 0x1p-1f == 5e-1f;", ""},
      {"const_assert 1e-400 == 0 && 0x1p-1074 > 0 && 0x1.00000000000008000001p0 > 1;", ""},
      {"const a = 012;", "a whole number cannot start with 0"},
      {"const a = 1.5u;", "'1.5u' is not a number"},
      {"const a = 0x;", "'0x' is not a number"},
      {"const a = 2147483648i;", "2147483648i is too large for 'i32'"},
      {"const a = 9223372036854775808;", "9223372036854775808 is too large for 'abstract-int'"},
      {"const a = 1e39f;", "1e39f is too large for 'f32'"},
      {"const a = 0.001e99999999999;", "0.001e99999999999 is too large for 'abstract-float'"},
      {"const a = 0x1.000001p0f;", "'f32' cannot hold 0x1.000001p0f exactly"},
      {"const a = 1h;", "'1h' needs 'enable f16;' at the top of the source"},
  });
}

TEST(WgslSyntax, TemplateListsAndComparisons) {
  expect_verdicts({
      {"const a = 1; const b = a < 2 || a > 0;", ""},
      {"const a: array<vec2<i32>, 1 << 1>= array<vec2<i32>, (4 >> 1)>();", ""},
      {"const a = 1; const b = array<bool, select(1, 2, a < 2)>(a <= 1, a >= 1);", ""},
      {"const a = 1; const b = vec2(a < 2, a > (0));",
       "expected a function or a type, but 'a' is a constant"},
  });
}

TEST(WgslSyntax, Precedence) {
  expect_verdicts({
      {"const_assert 1 + 2 * 3 - 4 % 3 == 6 && 8 - 2 - 1 == 5 && 3--2 == 5;", ""},
      {"const a = 1 & 2 | 3;", "'|' after '&' needs parentheses to say which comes first"},
      {"const a = 1 + 2 << 3;", "'<<' after '+' needs parentheses to say which comes first"},
      {"const a = 1 == 2 == true;", "'==' after '==' needs parentheses to say which comes first"},
      {"const a = true && false || true;", "'||' after '&&' needs parentheses to say which comes first"},
      {"const a = true && 1 == 2 & 3;", "'&' after '==' needs parentheses to say which comes first"},
  });
}

TEST(WgslSyntax, Directives) {
  expect_verdicts({
      {"enable f16, subgroups,; requires swizzle_assignment; diagnostic(off, other.rule);", ""},
      {"const a = 1; enable f16;", "'enable' must come before every declaration"},
      {"enable subgroup;", "unknown extension 'subgroup'; did you mean 'subgroups'?"},
      {"diagnostic(off, subgroup_uniformity); diagnostic(info, subgroup_uniformity);",
       "this rule is given a severity twice"},
  });
}

TEST(WgslSyntax, FeaturesThatAreNotSupportedSaySo) {
  expect_verdicts({
      {"requires buffer_view;", "the WGSL feature 'buffer_view' is not supported"},
      {"var<workgroup> a: buffer<16>;", "the WGSL feature 'buffer_view' is not supported"},
      {"var<immediate> a: u32;", "the WGSL feature 'immediate_address_space' is not supported"},
      {"alias A = atomic<vec2u>;", "the WGSL feature 'atomic_vec2u_min_max' is not supported"},
      {"@subgroup_size(32) fn f() {}", "the WGSL feature 'subgroup_size_control' is not supported"},
      {"const buffer = 1; const immediate = buffer;", ""},
  });
}

}  // namespace
}  // namespace lanework::test
