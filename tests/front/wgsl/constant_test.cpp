#include "front/wgsl/compile.h"

namespace lanework::test {
namespace {

std::string constant(std::string_view expression) {
  return fmt::format("enable f16; const c = {};", expression);
}

TEST(WgslConstants, Values) {
  for (const char* claim : {
           "(1 << 62) >> 61 == 2 && -1 >> 200 == -1 && 0 << 200 == 0",
           "2147483647i + 1 == -2147483648 && 0u - 1 == 4294967295",
           "-7 / 2 == -3 && -7 % 2 == -1 && 7.5 % 2 == 1.5",
           "i32(4294967295u) == -1 && u32(-1.5) == 0 && i32(1e20f) == 2147483520",
           "1.0 / 3 != f32(1.0 / 3) || 1f / 3 == f32(1.0 / 3)",
           "2049h == 2048h && bitcast<u32>(vec2(1h, -2h)) == 0xc0003c00",
           "bitcast<u32>(4294967295) == 0xffffffff && bitcast<i32>(1.0) == 0x3f800000",
           "all(mat2x3(1, 2, 3, 4, 5, 6) * vec2(1, 10) == vec3(41, 52, 63))",
           "all(vec3(1, 10, 100) * mat2x3(1, 2, 3, 4, 5, 6) == vec2(321, 654))",
           "all(vec4(vec2(1, 2), 3, 4.5).wzx.zx == vec2(1, 4.5))",
           "frexp(12.0).exp == 4 && modf(-1.25).fract == -0.25 && ldexp(1.0, -1i) == 0.5",
           "array(array(1, 2), array(3.5, 4))[1][0] == 3.5",
           "all(refract(vec2(1e30f, 0), vec2f(0, 1), 1e10f) == vec2f())",
           "!(false && 1 / 0 == 0) && (true || array(1)[5] == 0)",
       }) {
    EXPECT_EQ(error_of(fmt::format("enable f16; const_assert {};", claim)), "") << claim;
  }
}

TEST(WgslConstants, Faults) {
  expect_verdicts({
      {constant("9223372036854775807 + 1"), "9223372036854775807 + 1 does not fit in 'abstract-int'"},
      {constant("(-2147483647i - 1) / -1"), "-2147483648i / -1i does not fit in 'i32'"},
      {constant("vec2(1, 2) % vec2(1, 0)"), "division by zero"},
      {constant("1i << 31"), "1i << 31u does not fit in 'i32'"},
      {constant("1u >> 32"), "the count of a shift must be from 0 to 31, not 32"},
      {constant("u32(-1)"), "-1 does not fit in 'u32'"},
      {constant("f16(65505)"), "65505 does not fit in 'f16'"},
      {constant("3e38f * 2"), "3e+38f * 2f does not fit in 'f32'"},
      {constant("1.0 / 0"), "1.0 / 0.0 is undefined"},
      {constant("sqrt(-1f)"), "sqrt(-1f) is undefined"},
      {constant("pow(-2, 2)"), "pow(-2.0, 2.0) is undefined"},
      {constant("normalize(vec2f())"), "0f / 0f is undefined, in computing 'normalize'"},
      {constant("bitcast<f32>(0x7f800000u)"), "these bits are not a finite 'f32'"},
      {constant("false && array<bool, 1 - 1>()[0]"), "an array's count must be positive, not 0"},
  });
}

TEST(WgslConstants, KnownOperandsAreCheckedBesideUnknownOnes) {
  expect_verdicts({
      {in_main("_ = lane / 0;"), "division by zero"},
      {in_main("var a = 1; a %= 0;"), "division by zero"},
      {in_main("_ = f32(lane) / 0;"), ""},
      {in_main("_ = clamp(lane, 2, 1);"), "the low bound of 'clamp', 2u, is above the high one, 1u"},
      {in_main("_ = extractBits(lane, 30, 3);"), "a field of 3 bits at offset 30 does not fit in 32 bits"},
      {in_main("var a: array<u32, 4>; a[4] = 1;"), "index 4 is out of bounds for 'array<u32, 4>'"},
      {"enable subgroups;" + in_main("_ = quadBroadcast(lane, 4);"),
       "a lane of a quad must be from 0 to 3, not 4"},
  });
}

TEST(WgslConstants, AbstractValuesBecomeConcreteBesideWhatIsNotConstant) {
  expect_verdicts({
      {in_main("let a: u32 = 1 << 2; let b: u32 = select(1, 2, true); let c: u32 = array(1, 2)[0];"), ""},
      {in_main("let a: u32 = 1 << lane;"), "expected 'u32' as the initializer, found 'i32'"},
      {in_main("let a: u32 = select(1, 2, lane > 0);"), "expected 'u32' as the initializer, found 'i32'"},
      {"override i = 0; override a: u32 = array(1, 2)[i];", "expected 'u32' as the initializer, found 'i32'"},
  });
}

}  // namespace
}  // namespace lanework::test
