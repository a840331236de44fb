#include <gtest/gtest.h>

#include "random/compare.h"
#include "random/generate.h"
#include "random/hlsl.h"
#include "random/loops.h"
#include "random/scalars.h"
#include "random/screening.h"
#include "support/export.h"
#include "support/judges.h"
#include "support/workers.h"

namespace lanework::random {
namespace {

void expect_agreement(const std::string& device, size_t count, const GeneratorOptions& options = {}) {
  const std::vector<std::string> verdicts = test::check_in_workers(
      count, 0, [&](size_t seed) { return compare(render(generate(seed, options)), subjects_of(device)); });
  for (size_t seed = 0; seed < count; ++seed) {
    EXPECT_EQ(verdicts[seed], "") << "see: random_programs --shrink --count 1 --first-seed " << seed
                                  << " --device " << device << (options.wild_indices ? "" : " --tame");
  }
}

TEST(RandomPrograms, AreValidAndRepeatable) { expect_agreement("interp", 100, {.wild_indices = false}); }

TEST(RandomPrograms, AreCleanUnderTheCheckerWhenTame) {
  const std::vector<std::string> errors = test::check_in_workers(
      100, 0, [](size_t seed) { return first_error(render(generate(seed, {.wild_indices = false}))); });
  for (size_t seed = 0; seed < errors.size(); ++seed)
    EXPECT_EQ(errors[seed], "") << "see: random_programs --check --tame --count 1 --first-seed " << seed;
}

TEST(RandomPrograms, HaveNoFindingThatTheScreenMisses) {
  const std::vector<std::string> misses = test::check_in_workers(60, 0, [](size_t seed) {
    return missed_by_screen(render(seed < 10   ? generate(seed, {})
                                   : seed < 40 ? generate_typical(seed)
                                               : generate_hlsl(seed)));
  });
  for (size_t seed = 0; seed < misses.size(); ++seed) EXPECT_EQ(misses[seed], "") << "seed " << seed;
}

TEST(RandomPrograms, AgreeOnCpu) { expect_agreement("cpu", 40); }

void expect_typical_agreement(const std::string& device, size_t count) {
  const std::vector<Subject> subjects = subjects_of(device);
  const std::vector<std::string> verdicts = test::check_in_workers(count, 0, [&](size_t seed) {
    // The default configuration matters most, so it gets the even seeds. Odd seeds rotate through all.
    return compare(render(generate_typical(seed)),
                   {subjects[seed % 2 == 0 ? 0 : seed / 2 % subjects.size()]});
  });
  for (size_t seed = 0; seed < count; ++seed) {
    EXPECT_EQ(verdicts[seed], "") << "see: random_programs --typical --shrink --count 1 --first-seed " << seed
                                  << " --device " << device;
  }
}

TEST(TypicalPrograms, AgreeOnCpu) { expect_typical_agreement("cpu", 120); }

TEST(TypicalPrograms, AgreeOnCuda) {
  if (const std::string why = test::why_absent_in_workers("cuda"); !why.empty()) GTEST_SKIP() << why;
  expect_typical_agreement("cuda", 60);
}

TEST(RandomPrograms, AgreeOnCuda) {
  if (const std::string why = test::why_absent_in_workers("cuda"); !why.empty()) GTEST_SKIP() << why;
  expect_agreement("cuda", 60);
}

TEST(RandomPrograms, OneWhoseSignedIndicesWrapAgreesOnCuda) {
  if (const std::string why = test::why_absent_in_workers("cuda"); !why.empty()) GTEST_SKIP() << why;
  const auto verdict = [](size_t) { return compare(render(generate(2196)), {{"cuda"}}); };
  EXPECT_EQ(test::check_in_workers(1, 0, verdict).at(0), "");
}

void expect_family_agrees(Text (*generate_one)(uint64_t), const std::string& flag, size_t count,
                          const Subject& subject) {
  const std::vector<std::string> verdicts = test::check_in_workers(
      count, 0, [&](size_t seed) { return compare(render(generate_one(seed)), {subject}); });
  for (size_t seed = 0; seed < count; ++seed)
    EXPECT_EQ(verdicts[seed], "") << "see: random_programs " << flag << " --print --first-seed " << seed;
}

TEST(RandomLoops, AgreeOnCpu) {
  for (const std::string& set : test::instruction_sets())
    expect_family_agrees(generate_loops, "--loops", 20, {"cpu:" + set});
}

TEST(RandomLoops, AgreeOnCuda) {
  if (const std::string why = test::why_absent_in_workers("cuda"); !why.empty()) GTEST_SKIP() << why;
  expect_family_agrees(generate_loops, "--loops", 20, {"cuda"});
}

Text generate_all_scalars(uint64_t seed) { return generate_scalars(seed); }

TEST(RandomScalars, AgreeOnCpu) {
  for (const std::string& set : test::instruction_sets())
    expect_family_agrees(generate_all_scalars, "--scalars", 20, {"cpu:" + set});
}

TEST(RandomScalars, AgreeOnCuda) {
  if (const std::string why = test::why_absent_in_workers("cuda"); !why.empty()) GTEST_SKIP() << why;
  expect_family_agrees(generate_all_scalars, "--scalars", 40, {"cuda"});
}

TEST(RandomScalars, AgreeWithTheirExports) {
  expect_family_agrees(generate_all_scalars, "--scalars", 100, {.device = "interp", .export_to = "hlsl"});
  expect_family_agrees([](uint64_t seed) { return generate_scalars(seed, false); }, "--scalars --export wgsl",
                       100, {.device = "interp", .export_to = "wgsl"});
}

TEST(RandomHlsl, AgreesOnCpu) {
  for (const std::string& set : test::instruction_sets())
    expect_family_agrees(generate_hlsl, "--hlsl", 60, {"cpu:" + set});
}

TEST(RandomHlsl, AgreesOnCuda) {
  if (const std::string why = test::why_absent_in_workers("cuda"); !why.empty()) GTEST_SKIP() << why;
  expect_family_agrees(generate_hlsl, "--hlsl", 60, {"cuda"});
}

TEST(RandomHlsl, AgreesWithItsExports) {
  for (const char* language : {"wgsl", "hlsl"})
    expect_family_agrees(generate_hlsl, "--hlsl", 100, {.device = "interp", .export_to = language});
}

/// Checks the exports of `count` programs of each family. An external judge need only accept them, because
/// their results depend on what it leaves unspecified: NaNs, the subgroup size and, on Dawn, out-of-bounds
/// accesses.
void expect_of_exports(const std::string& judge, size_t count) {
  if (!test::reads_back(judge)) {
    if (const std::string why = test::why_judge_cannot_compile(judge); !why.empty()) GTEST_SKIP() << why;
  }
  const std::vector<std::string> verdicts = test::check_in_workers(3 * count, 0, [&](size_t i) {
    const size_t seed = i / 3;
    const std::string source = render(i % 3 == 0   ? generate(seed)
                                      : i % 3 == 1 ? generate_typical(seed)
                                                   : generate_loops(seed));
    return test::reads_back(judge) ? compare(source, {{.device = "interp", .export_to = judge}})
                                   : test::refusal_of_export(judge, Module::from_wgsl(source));
  });
  for (size_t i = 0; i < verdicts.size(); ++i) {
    EXPECT_EQ(verdicts[i], "") << "see: random_programs --print --first-seed " << i / 3
                               << std::array{"", " --typical", " --loops"}[i % 3];
  }
}

TEST(RandomExports, SeeAsManyHalvesAsTheOriginal) {
  const std::string source = R"(// seed 1
// workgroups 1 1 1
// subgroup_size 32
enable f16;
@group(0) @binding(0) var<storage> halves: array<f16>; // length 5
@group(0) @binding(1) var<storage, read_write> count: u32;
@compute @workgroup_size(1) fn main() { count = arrayLength(&halves); })";
  for (const char* language : {"wgsl", "hlsl"})
    EXPECT_EQ(compare(source, {{.device = "interp", .export_to = language}}), "");
}

TEST(RandomExports, AgreeAsWgsl) { expect_of_exports("wgsl", 100); }
TEST(RandomExports, AgreeAsHlsl) { expect_of_exports("hlsl", 50); }
TEST(RandomExports, AreAcceptedByDawn) { expect_of_exports("dawn", 100); }
TEST(RandomExports, AreAcceptedBySlang) { expect_of_exports("slang", 4); }

TEST(Shrinking, KeepsWhatFailsAndWhatIsUnmarked) {
  const Text sum = replaceable(fill("(#0 + #1)", {replaceable("a", "0"), replaceable("bad", "0")}), "0");
  const Text draft =
      "start;\n" + removable("other;\n") + removable("if c {\n" + removable("x = " + sum + ";\n") + "}\n");
  const auto fails = [](const std::string& source) { return source.find("bad") != std::string::npos; };
  EXPECT_EQ(render(draft), "start;\nother;\nif c {\n  x = (a + bad);\n}\n");
  EXPECT_EQ(render(shrink(draft, fails)), "start;\nx = bad;\n");
}

TEST(Shrinking, NeverLiftsAStatementOutOfItsPhase) {
  const Text draft = removable(
      "if c {\n" + removable_whole("barrier;\n" + removable("bad;\n") + removable("other;\n")) + "}\n");
  const auto fails = [](const std::string& source) { return source.find("bad") != std::string::npos; };
  EXPECT_EQ(render(shrink(draft, fails)), "barrier;\nbad;\n");
}

}  // namespace
}  // namespace lanework::random
