// Comments and baselines, through the C++ API. tests/cli/test_baseline.py has the files' details.
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>

#include "check/kernel_text.h"

namespace lanework {
namespace {

CheckReport check(std::string_view body, const CheckOptions& options = {}) {
  return test::kernel_of("", 4, body).check({2}, {{"a", test::zeros(8)}, {"out", test::zeros(8)}}, options);
}

std::pair<size_t, size_t> counts(const CheckReport& report) {
  return {report.findings.size(), report.accepted.size()};
}

TEST(Comments, AcceptTheirKindsOnOneLine) {
  using Counts = std::pair<size_t, size_t>;
  EXPECT_EQ(counts(check("out[id] = a[id + 1]; // lanework-ignore: out-of-bounds")), Counts(0, 1));
  EXPECT_EQ(counts(check("out[id] = 1 / a[id + 1]; /* lanework-ignore: nan , out-of-bounds (why) */")),
            Counts(0, 2));
  EXPECT_EQ(counts(check("out[id] = 1 / a[id + 1]; //lanework-ignore:nan")), Counts(1, 1));
  EXPECT_EQ(counts(check("// lanework-ignore: out-of-bounds\n// Why.\nout[id] = a[id + 1];\n_ = a[id + 2];")),
            Counts(1, 1));
  EXPECT_EQ(counts(check("out[id] = a[id + 1]; // Do not add lanework-ignore here.")), Counts(1, 0));
  EXPECT_EQ(counts(check("_ = out[0]; // lanework-ignore: race\nout[id] = 1;")), Counts(0, 1));
}

TEST(Comments, AreToldFromCodeAndFromProse) {
  EXPECT_EQ(check("// _ = a[9]; // lanework-ignore: out-of-bounds\nout[id] = a[id + 1];").findings.size(), 1);
  EXPECT_EQ(
      check("out[id] = a[id + 1]; // lanework-ignore: out-of-bounds, since it is unused").accepted.size(), 1);
  EXPECT_EQ(check("/* lanework-ignore: out-of-bounds\n   Why. */\nout[id] = a[id + 1];").accepted.size(), 1);
  EXPECT_EQ(check("/* http://a */ out[id] = a[id + 1]; /* b */").findings.at(0).fingerprint.code,
            std::vector<std::string>{"out[id] = a[id + 1];"});
}

TEST(Comments, NameAWrongKind) {
  try {
    check("out[id] = 1; // lanework-ignore: race, out-of-bound");
    FAIL();
  } catch (const Error& error) {
    EXPECT_TRUE(
        std::string_view(error.what())
            .starts_with(
                "k.wgsl:2:40: error: unknown kind of finding 'out-of-bound'; did you mean 'out-of-bounds'?"))
        << error.what();
  }
  EXPECT_THROW(check("out[id] = 1; // lanework-ignore"), Error);
  EXPECT_THROW(check("out[id] = 1; // lanework-ignore:"), Error);
}

class Baselines : public testing::Test {
 protected:
  ~Baselines() override { std::filesystem::remove(path); }

  void record(std::string_view body) const {
    const CheckLog log;
    log.add(check(body));
    log.write_baseline(path);
  }

  const std::string path = fmt::format("{}baseline-{}.jsonl", testing::TempDir(), getpid());
};

TEST_F(Baselines, SurviveEditsThatMoveALine) {
  record("out[id] = a[id + 1];");
  const CheckReport moved = check("let b = 2;\n\n    out[id]=a[ id+1 ];  // Harmless.", {.baseline = path});
  EXPECT_TRUE(moved.findings.empty());
  ASSERT_EQ(moved.accepted.size(), 1);
  EXPECT_EQ(moved.accepted[0].acceptance, Finding::Acceptance::Baseline);
  EXPECT_TRUE(check("out[id] = a[id + 2];", {.baseline = path}).has_errors());
}

TEST_F(Baselines, AcceptOnlyAsManyLikeLinesAsWereRecorded) {
  record("_ = a[id + 1];\n_ = a[id + 1];\nout[id] = 1;");
  const CheckReport report =
      check("_ = a[id + 1];\n_ = a[id + 1];\n_ = a[id + 1];\nout[id] = 1;", {.baseline = path});
  EXPECT_EQ(report.findings.size(), 1);
  EXPECT_EQ(report.accepted.size(), 2);
}

TEST_F(Baselines, HoldFindingsPastTheLimitAndDoNotUseItUp) {
  std::string body = "out[id] = 1;\n";
  for (int i = 1; i <= 30; ++i) body += fmt::format("_ = a[id + {}];\n", i);
  EXPECT_EQ(check(body).omitted, 10);
  record(body);
  const CheckReport report = check(body + "_ = a[99];", {.baseline = path});
  EXPECT_EQ(report.accepted.size(), 30);
  ASSERT_EQ(report.findings.size(), 1);
  EXPECT_EQ(report.findings[0].index, 99);
}

}  // namespace
}  // namespace lanework
