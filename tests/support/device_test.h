// A fixture for tests that every device must pass.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "support/run.h"

namespace lanework::test {

/// Skips on cuda where there is no GPU. The other devices must be present.
class DeviceTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!is("cuda")) return;
    if (const std::string why = why_absent("cuda"); !why.empty()) GTEST_SKIP() << why;
  }

  static bool is(std::string_view device) { return GetParam() == device; }
  static Device device() { return Device(GetParam()); }

  static Buffers run(std::string source, Buffers buffers, Workgroups workgroups = {},
                     const KernelOptions& options = {}) {
    return test::run(device(), Module::from_wgsl(std::move(source)), std::move(buffers), workgroups, options);
  }

  /// Runs a kernel and returns its buffer `out`, which starts as `count` zeros.
  template <typename T>
  static std::vector<T> output_of(std::string source, size_t count, Buffers inputs = {},
                                  Workgroups workgroups = {}, const KernelOptions& options = {}) {
    inputs["out"] = Bytes(count * sizeof(T));
    return values_of<T>(run(std::move(source), std::move(inputs), workgroups, options).at("out"));
  }
};

}  // namespace lanework::test

/// Instantiates a fixture's TEST_Ps for each device, as `Suite.Test/DEVICE`.
#define ON_EVERY_DEVICE(Suite)                                                \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values("interp", "cpu", "cuda"), \
                           [](const auto& instance) { return instance.param; })

/// The same for a suite with no fixture of its own.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define DEVICE_SUITE(Suite)                             \
  class Suite : public ::lanework::test::DeviceTest {}; \
  ON_EVERY_DEVICE(Suite)
// NOLINTEND(bugprone-macro-parentheses)
