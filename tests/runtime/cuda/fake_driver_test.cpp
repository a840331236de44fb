// The device is opened once in a process, so each test runs in a child.
#include "runtime/cuda/fake_driver.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <functional>

#include "lanework/lanework.h"
#include "lanework/ops.h"
#include "support/workers.h"

namespace lanework::cuda {
namespace {

// It has the pattern of assembler_bug.h.
constexpr const char* kSource = R"(
  @group(0) @binding(0) var<storage> x: array<u32>;
  @group(0) @binding(1) var<storage, read_write> y: array<u32>;
  @compute @workgroup_size(1) fn main() { let v = x[0]; if v != 0 { y[1] = 1; } y[0] = ~v | x[1]; })";

class FakeGpu : public testing::Test {
 protected:
  static bool has_nvrtc(int major) {
    const char* folder = std::getenv("LANEWORK_NVRTC");
    return folder &&
           std::filesystem::exists(std::filesystem::path(folder) / ("libnvrtc.so." + std::to_string(major)));
  }

  void SetUp() override {
    if (!has_nvrtc(12) || !has_nvrtc(13))
      GTEST_SKIP() << "LANEWORK_NVRTC names no folder with NVRTC 12 and 13";
  }

  static std::string with(const FakeDriver& driver, const std::function<std::string(const Device&)>& work) {
    return test::check_in_workers(1, 1, [&](size_t) {
      *fake_driver() = driver;
      return work(Device("cuda"));
    })[0];
  }

  /// The calls that it takes to compile a kernel, give it a constant, and free everything.
  static std::string calls_with(const FakeDriver& driver) {
    return with(driver, [](const Device& device) {
      Kernel(device, Module::from_wgsl(kSource), {.cache = false})
          .dispatch({1}, {{"x", Buffer::constant(std::vector<std::byte>(8))}, {"y", Buffer(device, 8)}});
      return fake_driver()->calls;
    });
  }

  static bool has(const std::string& text, std::string_view part) {
    return text.find(part) != std::string::npos;
  }
};

TEST_F(FakeGpu, CompilesProductsForEachGenerationOfTensorCores) {
  for (const auto& [capability, cores] : {std::pair{75, 0}, {80, 1}, {89, 1}, {90, 2}, {120, 1}}) {
    const std::string outcome = with({.capability = capability}, [](const Device& device) {
      // Nothing runs, so any addresses will do.
      std::vector<std::byte> memory(52 << 20);
      size_t used = 0;
      const auto matrix = [&](ops::Storage storage) {
        return ops::Tensor{Buffer::wrap(device, &memory[used += 4 << 20], 4 << 20), {1024, 1024}, storage};
      };
      for (const ops::Storage storage : {ops::Storage::F16, ops::Storage::BF16, ops::Storage::F32})
        ops::matmul(matrix(storage), matrix(storage), matrix(storage));
      const ops::Q4_0 weights(device, std::vector<std::byte>(18 << 15), 1024, 1024);
      ops::q4_matmul(matrix(ops::Storage::F16), weights, matrix(ops::Storage::F16));
      return std::to_string(static_cast<int>(device.tensor_cores()));
    });
    EXPECT_EQ(outcome, std::to_string(cores)) << capability;
  }
}

TEST_F(FakeGpu, GetsTheNewestNvrtcThatItAndItsDriverAllow) {
  EXPECT_PRED2(has, with({.capability = 75}, &Device::description), "NVRTC 13.");
  EXPECT_PRED2(has, with({.capability = 70}, &Device::description), "NVRTC 12.");
  EXPECT_PRED2(has, with({.version = 12040}, &Device::description), "NVRTC 12.");
  EXPECT_PRED2(has, calls_with({.capability = 70}), "cubin ");
}

TEST_F(FakeGpu, HasPtxAssembledPlainlyByADriverThatMayLoseAComplement) {
  EXPECT_PRED2(has, calls_with({.capability = 990}), "ptx-O0 ");
  EXPECT_PRED2(has, calls_with({.version = 13050, .capability = 990}), "ptx ");
}

TEST_F(FakeGpu, UploadsWithAndWithoutPoolsAndNeverSpoilsACapture) {
  EXPECT_EQ(calls_with({}), "cubin allocate pool free unload ");
  EXPECT_EQ(calls_with({.has_memory_pools = false}), "cubin allocate allocate free free unload ");
}

}  // namespace
}  // namespace lanework::cuda
