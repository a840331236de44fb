// What the lowering makes of WGSL's less obvious forms, seen through the interpreter.
#include "front/wgsl/compile.h"
#include "support/run.h"

namespace lanework::test {
namespace {

using Words = std::vector<uint32_t>;

/// What one invocation passes to `put`.
Words trace_of(std::string_view statements) {
  const std::string source = fmt::format(R"(
      @group(0) @binding(0) var<storage, read_write> out: array<u32>;
      var<workgroup> counter: atomic<u32>;
      fn put(value: u32) -> u32 {{ out[0]++; out[out[0]] = value; return value; }}
      fn put_all(v: vec4u) {{ put(v.x); put(v.y); put(v.z); put(v.w); }}
      @compute @workgroup_size(1) fn main() {{ {} }})",
                                         statements);
  const Buffers after = run(Device("interp"), Module::from_wgsl(source), {{"out", bytes_of(Words(64))}});
  const Words words = values_of<uint32_t>(after.at("out"));
  return {words.begin() + 1, words.begin() + 1 + words[0]};
}

TEST(WgslMeaning, AssignmentToASwizzle) {
  EXPECT_EQ(trace_of("var v = vec4u(1, 2, 3, 4); v.wzy.zx = v.xy; v.xz *= 10; put_all(v);"),
            (Words{10, 1, 30, 2}));
  EXPECT_EQ(trace_of("var v = vec4u(); v.wy[put(0)] += 5; v.wy[1] = 6; put_all(v);"), (Words{0, 0, 6, 0, 5}));
}

TEST(WgslMeaning, AnIndexPastASwizzleIsOutOfBounds) {
  EXPECT_EQ(trace_of("var v = vec4u(1, 2, 3, 4); let i = 2; v.wy[i] = 9; put(v.wy[i]); put_all(v);"),
            (Words{0, 1, 2, 3, 4}));
}

TEST(WgslMeaning, OperandsAreEvaluatedOnceAndInOrder) {
  EXPECT_EQ(trace_of("_ = vec4(put(1), vec2(put(2)), put(3)).xxx + put(4) * put(5);"),
            (Words{1, 2, 3, 4, 5}));
  EXPECT_EQ(trace_of("_ = (put(1) > 1 && put(2) > 0) || (false && put(3) > 0) || put(4) > 0 || put(5) > 0;"),
            (Words{1, 4}));
  EXPECT_EQ(
      trace_of("if put(0) > 0 {} else if put(1) > 0 { put(2); } else if put(3) > 0 {} else { put(4); }"),
      (Words{0, 1, 2}));
}

TEST(WgslMeaning, ADefaultMayStandAnywhere) {
  EXPECT_EQ(trace_of(R"(
      for (var i = 0; i < 4; i++) {
        switch i { case 1, default { put(7); } case 0 { continue; } case 3 { if true { break; } put(8); } }
        put(u32(i));
      })"),
            (Words{7, 1, 7, 2, 3}));
}

TEST(WgslMeaning, CompareExchangeSaysWhetherItExchanged) {
  EXPECT_EQ(trace_of(R"(
      for (var i = 0; i < 2; i++) {
        let result = atomicCompareExchangeWeak(&counter, 0, 5);
        put(result.old_value);
        put(u32(result.exchanged));
      })"),
            (Words{0, 1, 5, 0}));
}

}  // namespace
}  // namespace lanework::test
