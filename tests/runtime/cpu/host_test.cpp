// The instruction sets that this machine's kernels use.
#include <gtest/gtest.h>

#include <cstdlib>

#include "passes/lowered.h"
#include "runtime/backend.h"
#include "runtime/cpu/compile.h"
#include "runtime/cpu/targets.h"
#include "support/run.h"

namespace lanework::cpu {
namespace {

class Host : public testing::Test {
 protected:
  static void limit_to(const char* name) { setenv(kVariable, name, 1); }
  void TearDown() override { limit_to(before_.c_str()); }

 private:
  static constexpr const char* kVariable = "LANEWORK_MAX_ISA";
  std::string before_ = std::getenv(kVariable) ? std::getenv(kVariable) : "";
};

TEST_F(Host, LeavesOutWhatLlvmMiscompiles) {
  limit_to("avx512");
  for (const char* feature : {"avx512bw", "avx512dq", "avx512fp16", "avx512vbmi", "avx512bf16", "avx10"})
    EXPECT_EQ(host_target().features.find(feature), std::string::npos) << feature;
}

TEST_F(Host, KeepsToTheLimit) {
  limit_to("avx2");
  EXPECT_LE(vector_unit(host_target()).lanes, 8);
  limit_to("sse2");
  EXPECT_EQ(vector_unit(host_target()).lanes, 4);
  limit_to("avx");
  try {
    host_target();
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), Error::Kind::InvalidCall);
    EXPECT_STREQ(error.what(),
                 "LANEWORK_MAX_ISA names the unknown instruction set 'avx'; did you mean 'avx2'?");
  }
}

// SSE2 cannot convert to f16, so this code calls a library as well as reading its own constants.
TEST_F(Host, LinksCallsAndConstants) {
  limit_to("sse2");
  const auto executable = runtime::open_cpu()->compile(
      test::kernel_of("", "4", "out[lid] = quantizeToF16(floor(a[lid] * 1.5)) + f32(lid * n);"), {},
      [](std::string_view, const std::function<std::string()>& build) { return build(); });
  std::array<float, 4> a{1, -1, 3, 5};
  std::array<float, 4> out{};
  uint32_t n = 100;
  const std::array<runtime::BoundBuffer, 3> buffers{{{&a, sizeof a}, {&out, sizeof out}, {&n, sizeof n}}};
  const std::atomic<bool> cancelled = false;
  executable->run({.buffers = buffers, .cancelled = &cancelled});
  EXPECT_EQ(out, (std::array<float, 4>{1, 98, 204, 307}));
}

// The next two have the shapes in which those faults show, on a machine with AVX-512.

TEST_F(Host, ComparesHalvesUnderAMask) {
  const Module module = Module::from_wgsl(R"(
    enable f16;
    @group(0) @binding(0) var<storage> signs: array<f16, 5>;
    @group(0) @binding(1) var<storage, read_write> out: array<u32, 46>;
    @group(0) @binding(2) var<storage, read_write> other: array<f16>;
    @compute @workgroup_size(46) fn main(@builtin(local_invocation_index) lid: u32) {
      var is_positive = 0 < signs[(lid >> 3) % 5];
      if ((2 - lid) & 8) == 0 { is_positive = false; } else { other[lid * 2] = signs[1]; }
      out[lid] = u32(is_positive);
    })");
  const test::Buffers buffers{{"signs", test::bytes_of<uint16_t>({0x3C00, 0xBC00, 0xBC00, 0x3C00, 0, 0})},
                              {"out", test::Bytes(size_t{46} * 4)},
                              {"other", test::Bytes(size_t{92} * 2)}};
  EXPECT_EQ(test::run(Device("cpu"), module, buffers, {}, {.lanes = 16}),
            test::run(Device("interp"), module, buffers));
}

TEST_F(Host, KeepsHalfAMaskClearAcrossACall) {
  const Module module = Module::from_wgsl(R"(
    @group(0) @binding(0) var<storage> matrices: array<mat3x4f>;
    @group(0) @binding(1) var<storage, read_write> out: array<f32>;
    @compute @workgroup_size(16, 12)
    fn main(@builtin(local_invocation_index) lid: u32, @builtin(global_invocation_id) gid: vec3u) {
      out[lid] = matrices[3][gid.y % 4].x;
    })");
  const test::Buffers buffers{{"matrices", test::bytes_of(std::vector<float>(60, 1))},
                              {"out", test::Bytes(size_t{192} * 4)}};
  EXPECT_EQ(test::run(Device("cpu"), module, buffers, {}, {.lanes = 32}),
            test::run(Device("interp"), module, buffers));
}

}  // namespace
}  // namespace lanework::cpu
