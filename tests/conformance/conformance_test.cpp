#include <gtest/gtest.h>

#include "conformance/suites.h"
#include "support/dawn.h"
#include "support/workers.h"

namespace lanework::conformance {
namespace {

void expect_all_to_pass(std::string_view name, const std::string& device, size_t sample = 0) {
  const Suite& suite = suite_named(name);
  if (!suite.is_present()) GTEST_SKIP() << "shared/" << suite.path << " is absent";
  if (device == "cuda") {
    if (const std::string why = test::why_absent_in_workers(device); !why.empty()) GTEST_SKIP() << why;
  }
  if (device == "dawn" && !test::why_dawn_is_absent().empty()) GTEST_SKIP() << test::why_dawn_is_absent();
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

TEST(Exports, AreAccepted) {
  expect_all_to_pass("export-valid", "interp");
  expect_all_to_pass("export-validation", "interp");
}

TEST(Exports, GiveTheSameResults) {
  expect_all_to_pass("export-execution", "interp");
  expect_all_to_pass("export-cases", "interp");
}

TEST(Exports, AreAcceptedByDawn) {
  expect_all_to_pass("export-valid", "dawn");
  expect_all_to_pass("export-validation", "dawn");
}

TEST(Exports, RunOnDawn) {
  expect_all_to_pass("export-execution", "dawn", 100);
  expect_all_to_pass("export-cases", "dawn");
}

}  // namespace
}  // namespace lanework::conformance
