#include <gtest/gtest.h>

#include "check/kernel_text.h"

namespace lanework {
namespace {

constexpr std::string_view kDeclarations =
    "var<workgroup> slots: array<atomic<u32>, 64>; @group(0) @binding(1) var<storage, read_write> out: "
    "array<atomic<u32>>;";

std::vector<Finding> order_findings(std::string_view body, uint32_t schedules = 4, uint32_t workgroups = 8) {
  std::vector<Finding> findings =
      test::kernel_of(kDeclarations, 64, body)
          .check({workgroups}, {{"out", test::zeros(1024)}}, {.schedules = schedules})
          .findings;
  std::erase_if(findings, [](const Finding& finding) { return finding.kind != "order-dependent"; });
  return findings;
}

TEST(Schedules, FindRelianceOnLockstep) {
  const char* body =
      "atomicStore(&slots[lane], 1);\nlet seen = atomicLoad(&slots[lane ^ 1]);\natomicAdd(&out[id], seen);";
  EXPECT_TRUE(order_findings(body, 0).empty());
  const std::vector<Finding> findings = order_findings(body, 1);
  ASSERT_EQ(findings.size(), 1);
  EXPECT_FALSE(findings[0].is_error);
  EXPECT_EQ(findings[0].message,
            "'out' depends on the order of the invocations: out[1] is 1 in one order and 0 in another");
  EXPECT_EQ(findings[0].count, 256);
  ASSERT_EQ(findings[0].events.size(), 3);
  EXPECT_EQ(findings[0].events[0].line, 3);
  EXPECT_EQ(findings[0].events[1].line, 2);
  EXPECT_TRUE(order_findings("atomicStore(&slots[lane], 1); workgroupBarrier(); atomicAdd(&out[id], "
                             "atomicLoad(&slots[lane ^ 1]));")
                  .empty());
}

TEST(Schedules, FindAnAppendBufferAndAnUpdateThatIsLostBetweenWorkgroups) {
  EXPECT_EQ(order_findings("atomicStore(&out[1 + atomicAdd(&out[0], 1)], id);").size(), 1);
  EXPECT_EQ(order_findings("if lane == 0 { atomicStore(&out[0], atomicLoad(&out[0]) + 1); }", 4, 64).size(),
            1);
}

TEST(Schedules, PassSumsAndHistograms) {
  EXPECT_TRUE(order_findings("atomicAdd(&out[0], id); atomicMax(&out[1], id * 7919 % 1000);").empty());
  EXPECT_TRUE(order_findings("atomicAdd(&slots[id * id % 64], 1); workgroupBarrier(); atomicAdd(&out[lane], "
                             "atomicLoad(&slots[lane]));")
                  .empty());
  EXPECT_TRUE(order_findings("var old = atomicLoad(&out[0]); loop {"
                             "  let tried = atomicCompareExchangeWeak(&out[0], old, "
                             "bitcast<u32>(bitcast<f32>(old) + sin(f32(id))));"
                             "  if tried.exchanged { break; } old = tried.old_value; }")
                  .empty());
}

TEST(Schedules, KnowFloatsWhoseBitsPassThroughVariablesOrAreInPairs) {
  const auto summing = [](std::string_view bits) {
    return fmt::format(
        "var old = atomicLoad(&out[0]); loop {{ var next = {}; let tried = "
        "atomicCompareExchangeWeak(&out[0], old, next);"
        "if tried.exchanged {{ break; }} old = tried.old_value; }}",
        bits);
  };
  const std::string single = summing("bitcast<u32>(bitcast<f32>(old) + sin(f32(id)))");
  EXPECT_TRUE(order_findings(single).empty());
  EXPECT_TRUE(
      order_findings(summing("pack2x16float(unpack2x16float(old) + vec2(sin(f32(id)), 0.1))")).empty());
  const std::vector<Finding> beside = order_findings(single + "atomicExchange(&out[1], id);");
  ASSERT_EQ(beside.size(), 1);
  EXPECT_EQ(beside[0].element, "out[1]");
}

TEST(Schedules, KeepASubgroupTogetherForItsOperations) {
  EXPECT_TRUE(order_findings("atomicAdd(&out[id], subgroupAdd(lane));").empty());
}

TEST(Schedules, LetAWorkgroupWaitForAnEarlierOne) {
  EXPECT_TRUE(order_findings("let group = id / 64; if lane == 0 {"
                             "  var before = 1u; if group > 0 { loop { before = atomicLoad(&out[group - 1]); "
                             "if before != 0 { break; } } }"
                             "  atomicStore(&out[group], before + 1); }")
                  .empty());
}

TEST(Schedules, LeaveTheResultsOfTheUsualOrder) {
  std::array<uint32_t, 65> out{};
  test::kernel_of(kDeclarations, 64, "atomicStore(&out[1 + atomicAdd(&out[0], 1)], id);")
      .check({1}, {{"out", Buffer::wrap(Device("interp"), out.data(), sizeof out)}}, {.schedules = 3});
  EXPECT_EQ(out[0], 64);
  for (uint32_t i = 0; i < 64; ++i) EXPECT_EQ(out[1 + i], i);
}

}  // namespace
}  // namespace lanework
