// Dispatches that go on while another thread specialises their kernel.
#include <gtest/gtest.h>

#include <future>
#include <numeric>

#include "support/run.h"

namespace lanework {
namespace {

constexpr const char* kRowSums = R"(
  @group(0) @binding(0) var<storage> x: array<u32>;
  @group(0) @binding(1) var<storage, read_write> y: array<u32>;
  @group(0) @binding(2) var<uniform> length: u32;
  @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
    var sum = 0u;
    for (var i = 0u; i < length; i++) { sum += x[id.x * length + i]; }
    y[id.x] = sum;
  })";

TEST(Specializing, KeepsResultsRightWhileThreadsShareTheKernel) {
  constexpr uint32_t kRows = 4096;
  const Device device("cpu");
  const Kernel kernel(device, Module::from_wgsl(kRowSums));
  const auto buffer_of = [&](const std::vector<uint32_t>& words) {
    Buffer buffer(device, words.size() * 4);
    buffer.write(0, test::bytes_of(words));
    return buffer;
  };
  const auto dispatch_until_warm = [&](uint32_t length) {
    // The last row is short, so the general version runs too.
    std::vector<uint32_t> x(size_t{kRows} * length - 1);
    std::iota(x.begin(), x.end(), 1);
    std::vector<uint32_t> expected(kRows);
    for (size_t i = 0; i < x.size(); ++i) expected[i / length] += x[i];
    const Buffer given = buffer_of(x);
    const Buffer uniform = buffer_of({length});
    uint32_t dispatches = 0;
    for (bool is_warming_up = true; is_warming_up; ++dispatches) {
      const Buffer y(device, size_t{kRows} * 4);
      is_warming_up =
          kernel.dispatch({kRows / 64}, {{"x", given}, {"y", y}, {"length", uniform}}).is_warming_up;
      std::vector<uint32_t> found(kRows);
      y.read(0, std::as_writable_bytes(std::span(found)));
      ASSERT_TRUE(found == expected) << "rows of " << length << ", dispatch " << dispatches;
    }
    EXPECT_GT(dispatches, 2U);
  };
  std::vector<std::future<void>> callers;
  for (const uint32_t length : {3, 16, 41})
    callers.push_back(std::async(std::launch::async, dispatch_until_warm, length));
  for (std::future<void>& caller : callers) caller.get();
}

}  // namespace
}  // namespace lanework
