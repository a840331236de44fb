#include <gtest/gtest.h>

#include "conformance/suites.h"
#include "support/judges.h"
#include "support/object.h"
#include "support/workers.h"

namespace lanework::conformance {
namespace {

void expect_all_to_pass(std::string_view name, const std::string& device, size_t sample = 0) {
  const Suite& suite = suite_named(name);
  if (!suite.is_present()) GTEST_SKIP() << "shared/" << suite.path << " is absent";
  if (device == "cuda") {
    if (const std::string why = test::why_absent_in_workers(device); !why.empty()) GTEST_SKIP() << why;
  }
  if (device == "dawn" || device == "slang") {
    const bool runs = name == "export-execution" || name == "export-cases";
    const std::string why = runs ? test::why_judge_is_absent(device) : test::why_judge_cannot_compile(device);
    if (!why.empty()) GTEST_SKIP() << why;
  }
  if (suite.is_of_objects()) {
    if (const std::string why = test::why_objects_cannot_run(device); !why.empty()) GTEST_SKIP() << why;
  }
  const Tally tally = suite.run(device, {.sample = sample});
  EXPECT_GT(tally.run, 0U);
  for (const Failure& failure : tally.failures) ADD_FAILURE() << failure.name << '\n' << failure.reason;
}

TEST(Execution, OnInterp) { expect_all_to_pass("execution", "interp"); }
TEST(Execution, OnCpu) { expect_all_to_pass("execution", "cpu"); }
TEST(Execution, OnCuda) { expect_all_to_pass("execution", "cuda", 1000); }

TEST(Compilation, OnInterp) { expect_all_to_pass("compilation", "interp"); }
TEST(Compilation, OnCpu) { expect_all_to_pass("compilation", "cpu", 1000); }

TEST(Cases, OnInterp) { expect_all_to_pass("cases", "interp"); }
TEST(Cases, OnCpu) { expect_all_to_pass("cases", "cpu"); }
TEST(Cases, OnCuda) { expect_all_to_pass("cases", "cuda"); }

TEST(Objects, RunOnSse2) {
  expect_all_to_pass("object-execution", "sse2", 120);
  expect_all_to_pass("object-hlsl", "sse2", 60);
}
TEST(Objects, RunOnAvx2) { expect_all_to_pass("object-cases", "avx2"); }
TEST(Objects, RunOnAvx512) { expect_all_to_pass("object-cases", "avx512"); }
TEST(Objects, RunOnAarch64) { expect_all_to_pass("object-execution", "aarch64", 60); }

TEST(WgslExports, AreAccepted) {
  expect_all_to_pass("export-valid", "wgsl");
  expect_all_to_pass("export-validation", "wgsl");
}

TEST(WgslExports, GiveTheSameResults) {
  expect_all_to_pass("export-execution", "wgsl");
  expect_all_to_pass("export-cases", "wgsl");
}

TEST(WgslExports, AreAcceptedByDawn) {
  expect_all_to_pass("export-valid", "dawn");
  expect_all_to_pass("export-validation", "dawn");
}

TEST(WgslExports, RunOnDawn) {
  expect_all_to_pass("export-execution", "dawn", 100);
  expect_all_to_pass("export-cases", "dawn");
}

TEST(HlslExports, AreAccepted) {
  expect_all_to_pass("export-valid", "hlsl");
  expect_all_to_pass("export-validation", "hlsl");
}

TEST(HlslExports, GiveTheSameResults) {
  expect_all_to_pass("export-execution", "hlsl");
  expect_all_to_pass("export-cases", "hlsl");
}

TEST(HlslExports, AreAcceptedBySlang) { expect_all_to_pass("export-valid", "slang", 150); }

TEST(HlslExports, RunThroughSlang) {
  expect_all_to_pass("export-execution", "slang", 30);
  expect_all_to_pass("export-cases", "slang");
}

TEST(ExportsOfHlsl, GiveTheSameResults) {
  expect_all_to_pass("export-hlsl", "wgsl");
  expect_all_to_pass("export-hlsl", "hlsl");
}

TEST(ExportsOfHlsl, AreAcceptedByDawn) { expect_all_to_pass("export-hlsl", "dawn", 1000); }

}  // namespace
}  // namespace lanework::conformance
