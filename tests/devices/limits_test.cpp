// Kernels that never end, and kernels at and past the limits.
#include <fmt/format.h>

#include <functional>

#include "support/device_test.h"

namespace lanework::test {
namespace {

const std::string kOut = "@group(0) @binding(0) var<storage, read_write> out: array<u32>;\n";

std::string kernel_of(std::string_view declarations, std::string_view body, std::string_view size = "4") {
  return fmt::format(
      "{}{}\n@compute @workgroup_size({}) fn main(@builtin(local_invocation_index) lane: u32) {{\n{}\n}}",
      kOut, declarations, size, body);
}

/// The functions f0 to f`depth`, where `#` in the body of each calls the one before.
std::string chain(uint32_t depth, const std::string& body) {
  std::string functions = "fn f0(x: u32) -> u32 { return x * 3 + 1; }\n";
  for (uint32_t i = 1; i <= depth; ++i) {
    functions += fmt::format("fn f{}(x: u32) -> u32 {{ ", i);
    for (const char c : body) functions += c == '#' ? fmt::format("f{}", i - 1) : std::string(1, c);
    functions += " }\n";
  }
  return functions;
}

void expect_error(Error::Kind kind, std::string_view words, const std::function<void()>& action) {
  try {
    action();
    ADD_FAILURE() << "no error said: " << words;
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), kind) << error.what();
    EXPECT_NE(std::string_view(error.what()).find(words), std::string_view::npos) << error.what();
  }
}

class Timeouts : public DeviceTest {
 protected:
  void SetUp() override {
    if (is("cuda")) GTEST_SKIP() << "a GPU cannot be stopped";
  }

  static void expect_timeout(const std::string& source, Workgroups workgroups = {}) {
    expect_error(Error::Kind::Cancelled, "", [&] {
      test::run(device(), Module::from_wgsl(source), {{"out", Bytes(64)}}, workgroups, {},
                {.timeout = std::chrono::milliseconds(30)});
    });
  }
};
ON_EVERY_DEVICE(Timeouts);

TEST_P(Timeouts, ALoopWithNoEffect) { expect_timeout(kernel_of("", "while out[9] == 0 {}")); }

TEST_P(Timeouts, ALoopThatOneInvocationNeverLeaves) {
  expect_timeout(kernel_of("", "for (var i = 0u; i != lane; i += 2) {} out[lane] = 1;", "2"), {100});
}

TEST_P(Timeouts, ACounterThatWrapsPastItsEnd) {
  expect_timeout(kernel_of("", "for (var i = 0u; i <= 0xFFFFFFFFu; i++) { out[lane] ^= i; }"));
}

TEST_P(Timeouts, ALoopAroundABarrierInAFunction) {
  expect_timeout(
      kernel_of("var<workgroup> done: u32; fn wait() { while workgroupUniformLoad(&done) == 0 {} }",
                "wait(); out[lane] = 1;"));
}

TEST_P(Timeouts, ShortLoopsNestedDeep) {
  std::string body = "out[lane] = out[lane] * out[lane] + 1;";
  for (int i = 0; i < 12; ++i) body = fmt::format("for (var i = 0; i < 60; i++) {{ {} }}", body);
  expect_timeout(kernel_of("", body));
}

TEST_P(Timeouts, TooManyWorkgroupsToFinish) {
  expect_timeout(
      "@group(0) @binding(0) var<storage, read_write> out: array<atomic<u32>>;\n"
      "@compute @workgroup_size(1) fn main() { atomicAdd(&out[0], 1); }",
      {65535, 65535, 65535});
}

class Limits : public DeviceTest {
 protected:
  static void expect_refusal(const std::string& source, std::string_view words) {
    expect_error(Error::Kind::InvalidKernel, words, [&] { output_of<uint32_t>(source, 4); });
  }
};
ON_EVERY_DEVICE(Limits);

TEST_P(Limits, CallsThatDoubleAtEachLevel) {
  expect_refusal(kernel_of(chain(80, "return #(#(x));"), "out[lane] = f80(lane);"), "instructions");

  std::vector<uint32_t> expected{0, 1, 2, 3};
  for (uint32_t& value : expected) {
    for (int i = 0; i < 256; ++i) value = value * 3 + 1;
  }
  EXPECT_EQ(output_of<uint32_t>(kernel_of(chain(8, "return #(#(x));"), "out[lane] = f8(lane);"), 4),
            expected);
}

TEST_P(Limits, ALongChainOfCalls) {
  EXPECT_EQ(output_of<uint32_t>(kernel_of(chain(200, "return #(x) + 1;"), "out[lane] = f200(lane);"), 4),
            (std::vector<uint32_t>{201, 204, 207, 210}));
}

TEST_P(Limits, CallsTooDeepForAStackRunOrAreRefused) {
  const std::string source =
      kernel_of(chain(20000, "if x == 9 { return 0; } return #(x) + 1;"), "out[lane] = f20000(lane);");
  try {
    EXPECT_EQ(output_of<uint32_t>(source, 4), (std::vector<uint32_t>{20001, 20004, 20007, 20010}));
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), Error::Kind::InvalidKernel) << error.what();
  }
}

TEST_P(Limits, Invocations) { expect_refusal(kernel_of("", "out[0] = 1;", "32, 33"), "1024"); }

TEST_P(Limits, WorkgroupMemory) {
  const char* body = "tile[16383 - lane] = lane + 1; workgroupBarrier(); out[lane] = tile[16380 + lane];";
  EXPECT_EQ(output_of<uint32_t>(kernel_of("var<workgroup> tile: array<u32, 16384>;", body), 4),
            (std::vector<uint32_t>{4, 3, 2, 1}));
  expect_refusal(kernel_of("var<workgroup> tile: array<u32, 16385>;", body), "workgroup memory");
}

TEST_P(Limits, PrivateMemory) {
  const char* body = "own[lane * 5000] = 7; out[lane] = own[out[lane] + 5000];";
  EXPECT_EQ(output_of<uint32_t>(kernel_of("var<private> own: array<u32, 16000>;", body), 4),
            (std::vector<uint32_t>{0, 7, 0, 0}));
  expect_refusal(kernel_of("var<private> own: array<u32, 16385>;", body), "private memory");
}

TEST_P(Limits, AHugeZeroCostsNothingOrIsRefused) {
  const std::string source =
      kernel_of("const zeros = array<array<u32, 30000>, 30000>();", "out[lane] = zeros[lane][lane] + 1;");
  try {
    EXPECT_EQ(output_of<uint32_t>(source, 4), std::vector<uint32_t>(4, 1));
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), Error::Kind::InvalidKernel) << error.what();
  }
}

}  // namespace
}  // namespace lanework::test
