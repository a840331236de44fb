#include <gtest/gtest.h>

#include "check/kernel_text.h"

namespace lanework {
namespace {

using Lines = std::vector<std::string>;

/// "LINE: NAME=VALUE ..." for each line of invocation 6, of eight, but the first.
Lines trace(std::string_view declarations, std::string_view body,
            TraceOptions options = {.invocation = {6, 0, 0}}) {
  Lines lines;
  const Buffer a = Buffer::from(Device("interp"), std::vector<float>{0, 0.5, 1, 1.5, 2, 2.5, 3});
  test::kernel_of(declarations, 4, body)
      .trace({2}, {{"a", a}, {"out", test::zeros(8)}}, options, [&](const TraceLine& line) {
        std::string text = fmt::format("{}:", line.line);
        for (const TraceLine::Value& value : line.values)
          text += fmt::format(" {}={}", value.name, value.text);
        if (line.line != 1) lines.push_back(text);
      });
  return lines;
}

TEST(Trace, NamesEveryValue) {
  EXPECT_EQ(trace("struct S { n: i32, v: vec2<f16> }",
                  "let x = a[id] * 2;\nlet same = x; let three = 3;\nvar s: S;\nvar m = mat2x2(x, 1, 2, 3);\n"
                  "s.v.y = 0.5; s.n--;\nlet p = &out[id + 1]; *p = a[id + 1];"),
            (Lines{"2: a[6]=3.0 x=6.0", "3: same=6.0 three=3", "4: s={n: 0, v: (0.0, 0.0)}",
                   "5: m=[(6.0, 1.0), (2.0, 3.0)]", "6: s.v.y=0.5 s.n=-1",
                   "7: p=&out[7] a[7] (out of bounds)=0.0 out[7]=0.0"}));
}

TEST(Trace, FollowsOnlyItsOwnPath) {
  EXPECT_EQ(trace("",
                  "if lane == 1 {\nout[0] = 1;\n} else if lane > 0 && id > 5 {\nout[id] = 2;\n}\n"
                  "for (var i = 0u; i < lane; i++) {\nif i == 0 {\ncontinue;\n}\n}\nworkgroupBarrier();"),
            (Lines{"2: lane == 1=false", "4: lane > 0 && id > 5=true", "5: out[6]=2.0",
                   "7: i=0 i < lane=true", "8: i == 0=true", "9:", "7: i=1 i < lane=true", "8: i == 0=false",
                   "7: i=2 i < lane=false", "12:"}));
}

TEST(Trace, GoesThroughCalls) {
  EXPECT_EQ(trace("fn twice(p: ptr<function, u32>, by: u32) -> u32 {\n*p += by;\nreturn *p * 2;\n}",
                  "var n = id;\nlet r = twice(&n, 1);"),
            (Lines{"2: n=6", "3: calls=twice()", "5: p=&n by=1", "6: n=7", "7: returns=14", "3: r=14"}));
}

TEST(Trace, ShowsBothSidesOfAnAtomic) {
  EXPECT_EQ(
      trace("var<workgroup> c: atomic<i32>;", "atomicSub(&c, 5);\nworkgroupBarrier(); atomicStore(&c, 1);"),
      (Lines{"2: c=-10 c=-15", "3: c=1"}));
}

TEST(Trace, MarksAReadOfItsOwnThatIsOutOfBounds) {
  EXPECT_EQ(trace("", "var v = vec2(1, 2); let w = v;\nlet x = v[lane] + w[id] + w[lane - 1];"),
            (Lines{"2: v=(1, 2) w=(1, 2)", "3: v[2] (out of bounds)=0 w[6] (out of bounds)=0 x=2"}));
}

TEST(Trace, NarrowsToALine) {
  EXPECT_EQ(
      trace("", "var x = 1;\nloop {\nx *= 2;\nif x > 7 { break; }\n}", {.invocation = {0, 0, 0}, .line = 4}),
      (Lines{"4: x=2", "4: x=4", "4: x=8"}));
}

TEST(Trace, CutsALargeValueShort) {
  const std::string line = trace("", "var big: array<u32, 5000>;").at(0);
  EXPECT_TRUE(line.ends_with("0, ...]"));
  EXPECT_LT(line.size(), 300);
}

TEST(Trace, RunsTheRestOfTheDispatchOnlyIfAsked) {
  const auto written = [](bool runs_whole_dispatch) {
    const Buffer out = test::zeros(2);
    test::kernel_of("", 1, "out[id] = 1;")
        .trace({2}, {{"out", out}}, {.runs_whole_dispatch = runs_whole_dispatch}, [](const TraceLine&) {});
    return out.to_vector<float>();
  };
  EXPECT_EQ(written(true), (std::vector<float>{1, 1}));
  EXPECT_EQ(written(false), (std::vector<float>{1, 0}));
}

TEST(Trace, RefusesWhatIsNotThereAndEndsAtATimeout) {
  const auto failure = [](const TraceOptions& options) {
    try {
      trace("", "while a[0] == 0 {}", options);
    } catch (const Error& error) {
      return std::string(error.what());
    }
    return std::string();
  };
  EXPECT_EQ(failure({.invocation = {8, 0, 0}}), "there is no invocation 8,0,0: the dispatch has 8 by 1 by 1");
  EXPECT_EQ(failure({.invocation = {0, 1, 0}}), "there is no invocation 0,1,0: the dispatch has 8 by 1 by 1");
  EXPECT_EQ(failure({.line = 7}), "there is no line 7: 'k.wgsl' has 6 lines");
  EXPECT_EQ(failure({.line = 3, .timeout = std::chrono::milliseconds(10)}), "'main' timed out after 0.01 s");
}

}  // namespace
}  // namespace lanework
