// What is particular to the cuda device. These need a GPU.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <numeric>
#include <thread>

#include "support/run.h"

namespace lanework {
namespace {

using namespace std::chrono_literals;

class CudaDevice : public testing::Test {
 protected:
  void SetUp() override {
    if (const std::string why = test::why_absent("cuda"); !why.empty()) GTEST_SKIP() << why;
  }

  static Device gpu() { return Device("cuda"); }
  static Kernel kernel(const std::string& source) { return {gpu(), Module::from_wgsl(source)}; }
  static Buffer words(size_t count) { return {gpu(), count * sizeof(uint32_t)}; }
};

constexpr const char* kIncrement = R"(
  @group(0) @binding(0) var<storage> input: array<u32>;
  @group(0) @binding(1) var<storage, read_write> output: array<u32>;
  @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) { output[id.x] = input[id.x] + 1; })";

TEST_F(CudaDevice, WorksInPlace) {
  const Kernel increment = kernel(kIncrement);
  const Buffer data = words(6400);
  for (int i = 0; i < 3; ++i) increment.dispatch({100}, {{"input", data}, {"output", data}});
  EXPECT_EQ(data.to_vector<uint32_t>(), std::vector<uint32_t>(6400, 3));
}

TEST_F(CudaDevice, SeesItsOwnWriteThroughAnotherBinding) {
  const Buffer data = words(4);
  kernel(R"(
    @group(0) @binding(0) var<storage> input: array<u32, 4>;
    @group(0) @binding(1) var<storage, read_write> output: array<u32, 4>;
    @compute @workgroup_size(1) fn main() { output[0] = 7; output[1] = input[0] + 1; })")
      .dispatch({1}, {{"input", data}, {"output", data}});
  EXPECT_EQ(data.to_vector<uint32_t>(), (std::vector<uint32_t>{7, 8, 0, 0}));
}

TEST_F(CudaDevice, PassesOverABufferThatOnlyDeadCodeUses) {
  const Buffer output = words(1 << 20);
  kernel(R"(
    @group(0) @binding(0) var<storage> unused: array<u32>;
    @group(0) @binding(1) var<storage, read_write> output: array<u32>;
    @compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u) { _ = unused[0]; output[id.x] = 5; })")
      .dispatch({1 << 20}, {{"unused", words(1)}, {"output", output}});
  EXPECT_EQ(output.to_vector<uint32_t>(), std::vector<uint32_t>(1 << 20, 5));
}

TEST_F(CudaDevice, RunsFromSeveralThreads) {
  const Kernel increment = kernel(kIncrement);
  std::vector<std::jthread> threads;
  for (uint32_t rounds = 50; rounds < 58; ++rounds) {
    threads.emplace_back([&, rounds] {
      Buffer data = words(640);
      for (uint32_t i = 0; i < rounds; ++i) {
        const Buffer next = words(640);
        EXPECT_TRUE(increment.dispatch({10}, {{"input", data}, {"output", next}}).device_ms.has_value());
        data = next;
      }
      EXPECT_EQ(data.to_vector<uint32_t>(), std::vector<uint32_t>(640, rounds));
    });
  }
}

TEST_F(CudaDevice, SplitsADispatchThatPassesTheLargestGrid) {
  const Kernel number = kernel(R"(
    @group(0) @binding(0) var<storage, read_write> output: array<u32>;
    @compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) count: vec3u) {
      let index = id.x + count.x * (id.y + count.y * id.z);
      output[index] += index;
    })");
  std::vector<uint32_t> expected(2 * 3 * 140000);
  std::iota(expected.begin(), expected.end(), 0);
  for (const Workgroups workgroups : {Workgroups{2, 140000, 3}, Workgroups{3, 2, 140000}}) {
    const Buffer output = words(expected.size());
    number.dispatch(workgroups, {{"output", output}});
    EXPECT_EQ(output.to_vector<uint32_t>(), expected);
  }
}

TEST_F(CudaDevice, HasDeepWorkgroupsWithTheLargestMemory) {
  const Buffer output = words(1024);
  kernel(R"(
    @group(0) @binding(0) var<storage, read_write> output: array<u32>;
    var<workgroup> low: array<u32, 8192>;
    var<workgroup> high: array<u32, 8192>;
    @compute @workgroup_size(2, 2, 256)
    fn main(@builtin(local_invocation_id) id: vec3u, @builtin(local_invocation_index) i: u32) {
      low[8191 - i] = id.z * 4;
      high[8191 - i] = id.y * 2 + id.x;
      workgroupBarrier();
      output[1023 - i] = low[7168 + i] + high[7168 + i] + low[i] + high[i];
    })")
      .dispatch({1}, {{"output", output}});
  std::vector<uint32_t> expected(1024);
  std::iota(expected.begin(), expected.end(), 0);
  EXPECT_EQ(output.to_vector<uint32_t>(), expected);
}

// See runtime/cuda/assembler_bug.h.
TEST_F(CudaDevice, KeepsTheComplementOfAnIdThatABranchHasFixed) {
  const Buffer output = words(64);
  kernel(R"(
    @group(0) @binding(0) var<storage, read_write> output: array<u32>;
    @compute @workgroup_size(4, 12, 2)
    fn main(@builtin(local_invocation_index) i: u32, @builtin(local_invocation_id) id: vec3u) {
      workgroupBarrier();
      if i == 0 { output[1] |= 12; output[0] = output[1] - (id.x + 1); }
      if i == 5 { output[3] |= 20; output[2] = output[3] - (id.x + 1); }
    })")
      .dispatch({1}, {{"output", output}});
  EXPECT_EQ(output.to_vector<uint32_t>()[0], 11);
  EXPECT_EQ(output.to_vector<uint32_t>()[2], 18);
}

// See back/cuda/wrap_guards.h.
TEST_F(CudaDevice, RunsLoopsThatGuardAgainstWrapping) {
  const Buffer output = words(64);
  kernel(R"(
    @group(0) @binding(0) var<storage, read_write> output: array<u32>;
    @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) {
      let first = output[i] + i + 0x80000000;
      for (var k = first; k >= first; k += 1 << 24) { output[i] += 1; }
      for (var k = first; k <= first; k -= 1 << 24) { output[i] += 1000; }
      for (var k = first + 3; k < first + 500; k += 5) {
        output[i] += 10000;
        if k < first { break; }
      }
    })")
      .dispatch({1}, {{"output", output}}, {.timeout = 10s});
  EXPECT_EQ(output.to_vector<uint32_t>(), std::vector<uint32_t>(64, 128 + 129 * 1000 + 100 * 10000));
}

TEST_F(CudaDevice, ApproximationsKeepSpecialValues) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  std::vector<float> values;
  for (const float value :
       {0.0F, 1e-40F, 1e-3F, 0.5F, 1.0F, 2.0F, 3.0F, 7.25F, 1000.0F, 1e6F, kInfinity, NAN}) {
    values.insert(values.end(), {value, -value});
  }
  const auto count = static_cast<uint32_t>(values.size());
  for (const char* call :
       {"inverseSqrt(x)", "exp(x)", "exp2(x)", "log(x)", "log2(x)", "pow(x, y)", "sin(x)", "cos(x)"}) {
    const Module module = Module::from_wgsl(fmt::format(R"(
      @group(0) @binding(0) var<storage> input: array<f32>;
      @group(0) @binding(1) var<storage, read_write> output: array<f32>;
      @compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u) {{
        let x = input[id.x];
        let y = input[id.y];
        output[id.x * arrayLength(&input) + id.y] = {};
      }})",
                                                        call));
    const auto results_on = [&](const Device& device) {
      const test::Buffers buffers{{"input", test::bytes_of(values)},
                                  {"output", test::Bytes(sizeof(float) * count * count)}};
      return test::values_of<float>(test::run(device, module, buffers, {count, count}).at("output"));
    };
    const std::vector<float> expected = results_on(Device("interp"));
    const std::vector<float> found = results_on(gpu());
    for (size_t i = 0; i < expected.size(); ++i) {
      SCOPED_TRACE(fmt::format("{} at x = {}, y = {}", call, values[i / count], values[i % count]));
      if (std::isnan(expected[i])) {
        EXPECT_TRUE(std::isnan(found[i]));
      } else if (std::isinf(expected[i]) || expected[i] == 0) {
        EXPECT_EQ(found[i], expected[i]);
        EXPECT_EQ(std::signbit(found[i]), std::signbit(expected[i]));
      } else {
        EXPECT_NEAR(found[i], expected[i], 1e-4 * std::abs(expected[i]) + 1e-44);
      }
    }
  }
}

// In a process of its own, since the kernel runs until that ends.
TEST_F(CudaDevice, RefusesWorkWhileACancelledKernelRuns) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto time_out_then_allocate = [] {
    try {
      kernel(R"(
        @group(0) @binding(0) var<storage, read_write> output: array<u32>;
        @compute @workgroup_size(1) fn main() {
          var x = output[0];
          while x != 1 { x = x * x + 2; }
          output[0] = 1;
        })")
          .dispatch({1}, {{"output", words(1)}}, {.timeout = 100ms});
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::Cancelled) throw;
    }
    try {
      words(1);
    } catch (const Error& error) {
      std::fputs(error.what(), stderr);
      std::exit(0);
    }
  };
  EXPECT_EXIT(time_out_then_allocate(), testing::ExitedWithCode(0),
              "still running a kernel that was cancelled");
}

}  // namespace
}  // namespace lanework
