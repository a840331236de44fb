#include <gtest/gtest.h>

#include "check/checker.h"
#include "check/kernel_text.h"
#include "check/shadow.h"
#include "ir/builder.h"
#include "support/device_test.h"

namespace lanework {
namespace {

using test::kernel_of;
using test::zeros;

constexpr std::string_view kTile = "var<workgroup> tile: array<f32, 8>;";

/// With four invocations in a workgroup, and eight words in each buffer.
CheckReport check(std::string_view declarations, std::string_view body, uint32_t workgroups = 1) {
  return kernel_of(declarations, 4, body).check({workgroups}, {{"a", zeros(8)}, {"out", zeros(8)}});
}

/// "LINE: MESSAGE xCOUNT" for each finding of a kind.
std::string summary(const CheckReport& report, std::string_view kind) {
  std::string text;
  for (const Finding& finding : report.findings) {
    if (finding.kind == kind)
      text += fmt::format("{}{}: {} x{}", text.empty() ? "" : " | ", finding.line, finding.message,
                          finding.count);
  }
  return text;
}

std::string races(std::string_view declarations, std::string_view body, uint32_t workgroups = 1) {
  return summary(check(declarations, body, workgroups), "race");
}

TEST(Races, NeedABarrierOfTheRightSpace) {
  const auto between = [](std::string_view memory, std::string_view barrier) {
    return races(kTile, fmt::format("{0}[lane] = 1; {1}\n_ = {0}[lane ^ 1];", memory, barrier));
  };
  EXPECT_EQ(between("tile", ""), "3: read-after-write race on tile[1] x4");
  EXPECT_EQ(between("tile", "storageBarrier();"), "3: read-after-write race on tile[1] x4");
  EXPECT_EQ(between("tile", "textureBarrier();"), "3: read-after-write race on tile[1] x4");
  EXPECT_EQ(between("tile", "workgroupBarrier();"), "");
  EXPECT_EQ(between("tile", "_ = workgroupUniformLoad(&tile[0]);"), "");
  EXPECT_EQ(between("out", "workgroupBarrier();"), "3: read-after-write race on out[1] x4");
  EXPECT_EQ(between("out", "storageBarrier();"), "");
}

TEST(Races, AreFoundWhenTheWriterAlsoRead) {
  for (const char* writer : {"0", "3"}) {
    const CheckReport report =
        check(kTile, fmt::format("_ = tile[0];\nif lane == {} {{ tile[0] = 1; }}", writer));
    EXPECT_EQ(summary(report, "race"), "3: write-after-read race on tile[0] x1");
    EXPECT_NE(report.findings[0].events.at(0).invocation, report.findings[0].events.at(1).invocation);
  }
}

TEST(Races, AreNotOrderedAcrossWorkgroups) {
  const CheckReport report =
      check("", "if id == 5 { out[2] = 1; }\nstorageBarrier();\nif id == 14 { _ = out[2]; }", 4);
  ASSERT_EQ(summary(report, "race"), "4: read-after-write race on out[2] x1");
  const Finding::Event& write = report.findings[0].events.at(1);
  EXPECT_EQ(write.invocation, (Id{5, 0, 0}));
  EXPECT_EQ(write.local_invocation, (Id{1, 0, 0}));
  EXPECT_EQ(write.workgroup, (Id{1, 0, 0}));
  EXPECT_EQ(races(kTile, "if id % 5 == 0 { tile[0] += 1; }", 4), "") << "each workgroup has its own";
}

TEST(Races, AreNotOrderedByAtomicsOrSubgroups) {
  EXPECT_EQ(races("var<workgroup> ready: atomic<u32>;",
                  "if lane == 0 { out[0] = 1; atomicStore(&ready, 1); }\n"
                  "if lane == 1 && atomicLoad(&ready) == 1 { _ = out[0]; }"),
            "3: read-after-write race on out[0] x1");
  EXPECT_EQ(races(kTile, "tile[lane] = 1; _ = subgroupAdd(1);\n_ = tile[lane ^ 1];"),
            "3: read-after-write race on tile[1] x4");
  EXPECT_EQ(races("@group(0) @binding(1) var<storage, read_write> out: atomic<u32>;",
                  "atomicAdd(&out, 1); atomicStore(&out, atomicLoad(&out));", 3),
            "");
}

TEST(Races, TakeAVectorAsAWholeOnlyWhenItIsWritten) {
  constexpr std::string_view kParts =
      "struct S { v: vec3f, after: f32, m: mat2x2f, h: array<f16, 4> } var<workgroup> s: S;";
  EXPECT_EQ(races(kParts, "if lane < 2 { s.v[lane] = 1; }"), "2: write-after-write race on s.v.y x1");
  EXPECT_EQ(races(kParts, "if lane == 0 { _ = s.v.x; }\nif lane == 1 { s.v.z = 1; }"),
            "3: write-after-read race on s.v.z x1");
  EXPECT_EQ(races(kParts, "if lane == 0 { s.v.x = 1; } else if lane == 1 { s.after = 1; }"), "");
  EXPECT_EQ(races(kParts, "if lane < 2 { s.m[lane][0] = 1; }"), "");
  EXPECT_EQ(races(kParts, "s.h[lane] += 1;"), "");
  EXPECT_EQ(races(kParts, "if lane == 0 { s = S(); }\nif lane == 1 { _ = s.h[3]; }"),
            "3: read-after-write race on s.h[3] x1");
}

TEST(Races, SayWhenBothAlwaysWroteTheSameValue) {
  const auto is_same = [](std::string_view body, uint32_t workgroups = 1) {
    return check("var<workgroup> v: vec2f;", body, workgroups).findings.at(0).same_value;
  };
  EXPECT_TRUE(is_same("out[0] = 7;"));
  EXPECT_TRUE(is_same("out[lane] = f32(lane);", 2));
  EXPECT_TRUE(is_same("v.y = 7;"));
  EXPECT_FALSE(is_same("out[0] = f32(lane == 3);"));
  EXPECT_FALSE(is_same("out[0] = f32(lane == 0);")) << "the others write what was there at first";
  EXPECT_FALSE(is_same("if lane < 2 { v[lane] = 0; }"));
  EXPECT_FALSE(check("", "if lane < 2 { out[0] = f32(lane); }\nif lane == 2 { out[0] = 1; }")
                   .findings.at(1)
                   .same_value);
}

TEST(Races, HaveAHintThatFits) {
  const auto hint = [](std::string_view body) { return check("", body).findings.at(0).hint; };
  EXPECT_TRUE(hint("out[0] += 1;").starts_with("several invocations update one element"));
  EXPECT_EQ(hint("out[lane] += out[lane + 1];"), "read into a 'let', call storageBarrier(), and then write");
  EXPECT_TRUE(
      hint("for (var k = 0u; k < 2; k++) { out[lane + k] = 1; workgroupBarrier(); }")
          .ends_with(
              "put a storageBarrier() between the two; workgroupBarrier() does not order storage memory"));
}

TEST(Races, AreFoundBetweenTwoBindingsOfOneBuffer) {
  const auto shared = [](std::string_view declarations, std::string_view body) {
    const Buffer buffer = zeros(8);
    return summary(kernel_of(declarations, 4, body).check({1}, {{"a", buffer}, {"out", buffer}}), "race");
  };
  EXPECT_EQ(shared("", "out[id] = a[id] * 2;"), "");
  EXPECT_EQ(shared("", "out[id] = a[id + 1];"), "2: write-after-read race on out[1] x3");
  constexpr std::string_view kAtomics =
      "@group(0) @binding(1) var<storage, read_write> out: array<atomic<u32>>;";
  EXPECT_EQ(shared(kAtomics, "atomicAdd(&out[0], 1);\nif lane == 0 { _ = a[0]; }"),
            "3: read-after-write race on a[0] x1");
  EXPECT_EQ(
      shared(kAtomics, "_ = atomicLoad(&out[0]); _ = atomicCompareExchangeWeak(&out[0], 5, 6); _ = a[0];"),
      "");
}

TEST(Races, ReadLikeACompilerError) {
  const CheckReport report = check(
      "var<workgroup> tile: array<array<f32, 8>, 4>;\nfn put(p: ptr<workgroup, array<f32, 8>>) { p[5] = 1; }",
      "if lane == 2 { put(&tile[3]); }\nif lane == 1 { _ = tile[3][5]; }");
  EXPECT_EQ(report.findings.at(0).text, R"(k.wgsl:3:20: error: read-after-write race on tile[3][5] [race]
    3 | if lane == 1 { _ = tile[3][5]; }
      |                    ^~~~~~~~~~
k.wgsl:6:44: note: it races with this write of tile[3][5]
    6 | fn put(p: ptr<workgroup, array<f32, 8>>) { p[5] = 1; }
      |                                            ^~~~~~~~
note: the read is by invocation 1,0,0 (local 1,0,0 in workgroup 0,0,0)
note: the write is by invocation 2,0,0 (local 2,0,0 in workgroup 0,0,0)
        in put()
        called from main(), line 2
hint: put a workgroupBarrier() between the two)");
}

TEST(Races, AreFoundEvenWhereTheOtherReaderIsForgotten) {
  const CheckReport report =
      kernel_of("", 2, "for (var i = 0; i < 40000; i++) { _ = out[i]; }\nif lane == 0 { out[0] = 1; }")
          .check({1}, {{"out", zeros(40'000)}});
  EXPECT_EQ(summary(report, "race"), "3: write-after-read race on out[0] x1");
  EXPECT_EQ(report.findings[0].events.size(), 1);
}

TEST(Clock, KnowsTheWorkgroupOfEveryTime) {
  check::Clock clock(true);
  std::vector<uint64_t> workgroups{0};
  uint64_t number = 0;
  for (const int barriers : {0, 0, 2, 2, 2, 1, 0, 3}) {
    clock.begin_workgroup(number);
    for (int i = 0; i < barriers; ++i) {
      clock.use();
      clock.pass_barrier();
      clock.pass_barrier();
    }
    workgroups.insert(workgroups.end(), barriers + 1, number++);
  }
  ASSERT_EQ(clock.now(), workgroups.size() - 1);
  for (uint32_t time = 1; time <= clock.now(); ++time) EXPECT_EQ(clock.workgroup_at(time), workgroups[time]);
}

std::string overruns(std::string_view declarations, std::string_view body) {
  return summary(check(declarations, body), "out-of-bounds");
}

TEST(Bounds, AreCheckedOnEveryKindOfIndex) {
  const auto only = [](std::string_view what) {
    return fmt::format("2: index 3 is out of bounds: {} x1", what);
  };
  EXPECT_EQ(overruns("", "_ = a[lane + 5];"), "2: index 8 is out of bounds: a has 8 elements x1");
  EXPECT_EQ(overruns("", "out[i32(lane) - 1] = 1;"), "2: index -1 is out of bounds: out has 8 elements x1");
  EXPECT_EQ(overruns("", "_ = a[100];"), "2: index 100 is out of bounds: a has 8 elements x4");
  EXPECT_EQ(overruns("", "var v: vec3f; v[lane] = 1;"), only("v has 3 components"));
  EXPECT_EQ(overruns("", "let v = vec3(id); _ = v[lane];"), only("v has 3 components"));
  EXPECT_EQ(overruns("", "_ = vec3f()[lane];"), only("vec3f() has 3 components"));
  EXPECT_EQ(overruns("const t = array(vec3(1), vec3(2)); const u = array(0, 1, 2, 3);",
                     "_ = t[1] [u[lane]] + t[0][u[lane]];"),
            only("t[1] has 3 components") + " | " + only("t[0] has 3 components"));
  EXPECT_EQ(overruns("const table = array(1, 2, 3);", "_ = table[lane];"), only("table has 3 elements"));
  EXPECT_EQ(overruns("var<private> m: mat3x4f;", "_ = m[lane];"), only("m has 3 columns"));
  EXPECT_EQ(overruns("var<private> m: mat4x3f;", "_ = m[1][lane];"), only("m[1] has 3 components"));
  EXPECT_EQ(overruns("var<workgroup> t: array<array<f32, 3>, 9>;", "_ = t[0][lane];"),
            only("t[0] has 3 elements"));
  EXPECT_EQ(overruns("var<workgroup> c: array<atomic<u32>, 3>;", "atomicAdd(&c[lane], 1);"),
            only("c has 3 elements"));
  EXPECT_EQ(overruns("struct S { n: vec4u, items: array<f32> } @group(0) @binding(1) var<storage> out: S;",
                     "_ = out.items[lane + 1];"),
            "2: index 4 is out of bounds: out.items has 4 elements x1");
}

TEST(Bounds, MatterOnlyOnceAPointerIsFollowed) {
  EXPECT_EQ(overruns("", "let p = &out[lane * 4]; if lane < 2 { *p = 1; }"), "");
  EXPECT_EQ(overruns("fn put(p: ptr<function, f32>) { *p = 1; }", "var l: array<f32, 3>; put(&l[lane]);"),
            "4: index 3 is out of bounds: l has 3 elements x1");
}

TEST(Bounds, CountAnUpdateOnce) {
  const CheckReport report =
      kernel_of("var<workgroup> tile: array<u32, 4>;", 6, "tile[lane] += 1;").check({1}, {});
  const Finding& finding = report.findings.at(0);
  EXPECT_EQ(finding.kind, "out-of-bounds");
  EXPECT_EQ(finding.invocations, (std::vector<Id>{{4, 0, 0}, {5, 0, 0}}));
  EXPECT_EQ(finding.count, 2);
  EXPECT_EQ(finding.element, "tile[4]");
  EXPECT_EQ(finding.index, 4);
  EXPECT_EQ(finding.length, 4);
}

// WGSL refuses such a kernel, so this one is made as IR.
TEST(Barriers, MustBeReachedByAll) {
  const auto module_with = [](uint32_t limit) {
    ir::Module module(std::make_shared<Source>("k", "if (lane < n)\n  barrier();"));
    module.workgroup_size[0] = 4;
    ir::Builder builder(module, module.add_function("main", nullptr, {})->body);
    ir::Inst* choice = builder.if_(
        builder.binary(ir::Op::Lt, builder.input(ir::Input::LocalInvocationIndex), builder.u32(limit)));
    ir::Builder inside = builder.in(choice->blocks[0]);
    inside.origin.span = {16, 25};
    inside.append(ir::Op::WorkgroupBarrier);
    inside.exit(choice);
    builder.in(choice->blocks[1]).exit(choice);
    builder.return_();
    return module;
  };
  const auto with_limit = [&](uint32_t limit) {
    const std::atomic<bool> cancelled = false;
    return check::Checker({.make_kernel = [&] { return module_with(limit); }})
        .check({.workgroups = {2, 1, 1}, .cancelled = &cancelled});
  };
  EXPECT_EQ(summary(with_limit(3), "divergent-barrier"),
            "2: only 3 of a workgroup's 4 invocations reach this barrier x2");
  EXPECT_TRUE(with_limit(3).has_errors());
  EXPECT_TRUE(with_limit(4).findings.empty());
  EXPECT_TRUE(with_limit(0).findings.empty());
}

TEST(Nans, AreReportedWhereTheyAreMade) {
  const auto nans = [](std::string_view body) { return summary(check("", body), "nan"); };
  EXPECT_EQ(nans("let x = sqrt(f32(lane) - 1);\nlet y = x * 2;\n_ = y / 0;"),
            "2: sqrt(-1.0) made a NaN x1 | 4: 0.0 / 0.0 made a NaN x3");
  EXPECT_EQ(nans("_ = exp(f32(lane) * 30);"), "2: exp(90.0) made an infinity x1");
  EXPECT_EQ(nans("_ = f16(lane * 30000);"), "2: f16(90000) made an infinity x1");
  EXPECT_EQ(nans("_ = normalize(vec2(f32(lane), 0));"), "2: normalize((0.0, 0.0)) made a NaN x1");
  EXPECT_EQ(nans("_ = subgroupAdd(a[0] + 3e38);"), "2: subgroupAdd() made an infinity x4");
  EXPECT_EQ(nans("let inf = bitcast<f32>(0x7f800000 + u32(a[0])); _ = max(-inf, 1) + inf - inf;"), "");
  EXPECT_EQ(nans("_ = tanh(f32(lane) * 1e30); if lane != 0 { _ = 1 / f32(lane); }"), "");
  EXPECT_FALSE(check("", "_ = 1 / a[0];").has_errors());
}

TEST(Outputs, AreReportedIfLeftUntouched) {
  const auto unwritten = [](std::string_view declarations, std::string_view body, uint32_t workgroups) {
    return summary(check(declarations, body, workgroups), "unwritten");
  };
  EXPECT_EQ(unwritten("", "out[id] = 0;", 1),
            "2: 4 of the 8 elements of 'out' were left unwritten, starting with out[4] x4");
  EXPECT_EQ(unwritten("", "if id > 9 { out[id] = 0; }", 1),
            "2: 8 of the 8 elements of 'out' were left unwritten, starting with out[0] x8");
  EXPECT_NE(
      unwritten("fn put(p: ptr<storage, f32, read_write>) { *p = 1; }", "if id > 9 { put(&out[0]); }", 1),
      "");
  EXPECT_EQ(unwritten("", "if id > 9 { out[id] += 1; }", 1), "");
  EXPECT_EQ(unwritten("", "out[id] = 0;", 2), "");
  EXPECT_EQ(unwritten("", "out[id] += 1;", 1), "") << "it is an input too";
  EXPECT_EQ(unwritten("", "_ = arrayLength(&out);", 1), "");
  constexpr std::string_view kVectors = "@group(0) @binding(1) var<storage, read_write> out: array<vec3f>;";
  EXPECT_EQ(unwritten(kVectors, "if id < 2 { out[id].x = 1; out[id].z = 1; out[id].y = 1; }", 1), "");
  EXPECT_EQ(
      unwritten(kVectors, "if id < 2 { out[id].x = 1; }", 1),
      "2: 2 of the 2 elements of 'out' were left unwritten in whole or in part, starting with out[0].y x2");
}

TEST(WorkgroupMemory, IsReportedIfReadBeforeAnyWrite) {
  const auto unset = [](std::string_view body) { return summary(check(kTile, body, 2), "uninitialized"); };
  EXPECT_EQ(unset("tile[lane] = 1; workgroupBarrier(); _ = tile[lane + 1];"),
            "2: tile[4] is read before anything is written to it x2");
  EXPECT_EQ(unset("if id < 4 { tile[lane] = 1; } _ = tile[lane];"),
            "2: tile[0] is read before anything is written to it x4");
  EXPECT_EQ(unset("_ = tile[0]; _ = tile[0];"), "2: tile[0] is read before anything is written to it x16");
  EXPECT_EQ(unset("tile[lane] = 1; workgroupBarrier(); _ = tile[3 - lane];"), "");
}

TEST(WorkgroupMemory, NeedsOnlyTheComponentsThatASwizzleTakes) {
  const auto unset = [](std::string_view use) {
    return summary(check("var<workgroup> v: array<vec4f, 4>;",
                         fmt::format("v[lane].x = 1; v[lane].y = 2; _ = length({});", use)),
                   "uninitialized");
  };
  EXPECT_EQ(unset("v[lane].xy"), "");
  EXPECT_EQ(unset("v[lane].xw"), "2: v[0].w is read before anything is written to it x4");
  EXPECT_EQ(unset("v[lane]"), "2: v[0].z is read before anything is written to it x4");
}

TEST(WorkgroupMemory, IsNotInitialisedByAnAtomicThatMayComeLater) {
  const auto unset = [](std::string_view start) {
    return summary(check("var<workgroup> n: atomic<u32>;", fmt::format("{}\natomicAdd(&n, 1);", start), 2),
                   "uninitialized");
  };
  EXPECT_EQ(unset("if lane == 0 { atomicStore(&n, 0); }"),
            "3: n may be read before anything is written to it x2");
  EXPECT_EQ(unset("if lane == 0 { atomicStore(&n, 0); } workgroupBarrier();"), "");
  EXPECT_EQ(unset("atomicStore(&n, 0);"), "");
}

TEST(Check, TriesOtherSubgroupSizes) {
  const auto errs_at = [](uint32_t size) {
    return kernel_of(kTile, 64, "if subgroupElect() { tile[lane / 32] = 1; }", {.subgroup_size = size})
        .check({1}, {})
        .has_errors();
  };
  EXPECT_FALSE(errs_at(32));
  EXPECT_TRUE(errs_at(16));
}

TEST(Check, KeepsAReportShort) {
  std::string body;
  for (int i = 0; i < 50; ++i) body += "_ = a[id + 8];\n";
  const CheckReport report = check("", body, 5000);
  ASSERT_EQ(report.findings.size(), 20);
  EXPECT_EQ(report.findings[0].count, 20'000);
  EXPECT_EQ(report.omitted, 30);
}

TEST(Check, GivesWhatItHasWhenItIsStopped) {
  std::stop_source stop;
  const CheckReport report = kernel_of("", 4, "out[0] = 1; if id > 7 { while a[0] == 0 {} }")
                                 .check({5}, {{"a", zeros(1)}, {"out", zeros(8)}},
                                        {.stop = stop.get_token(), .progress = [&](uint64_t done) {
                                           if (done == 2) stop.request_stop();
                                         }});
  EXPECT_FALSE(report.finished);
  EXPECT_EQ(report.workgroups, 2);
  EXPECT_EQ(summary(report, "race"), "2: write-after-write race on out[0] x11");
  EXPECT_EQ(summary(report, "unwritten"), "") << "the rest might have been written";
}

DEVICE_SUITE(Checks);

TEST_P(Checks, TakeTheKernelsOwnBuffersAndWriteThem) {
  const Kernel kernel = kernel_of("", 4, "out[id] = a[id + 1] * 2;", {}, GetParam());
  const Buffer input = Buffer::from(device(), std::vector<float>{1, 2, 3, 4, 5});
  const Buffer output(device(), 16);
  EXPECT_TRUE(kernel.check({1}, {{"a", input}, {"out", output}}).findings.empty());
  EXPECT_EQ(output.to_vector<float>(), (std::vector<float>{4, 6, 8, 10}));
  EXPECT_TRUE(kernel.check({1}, {{"a", input}, {"out", input}}).has_errors());
  EXPECT_THROW(kernel.check({1}, {{"a", input}}), Error);
}

}  // namespace
}  // namespace lanework
