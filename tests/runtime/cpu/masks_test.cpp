// LLVM may drop a mask that it finds to be constant; see Mover::hidden.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "support/fenced_kernel.h"

namespace lanework::cpu {
namespace {

TEST(Masks, AReadPastAnOwnArrayGivesZeroWithEveryInstructionSet) {
  for (const std::string& set : test::instruction_sets()) {
    for (const char* space : {"private", "workgroup"}) {
      for (uint32_t length = 3; length < 8; ++length) {
        const test::FencedKernel kernel("cpu:" + set, fmt::format(R"(
          @group(0) @binding(0) var<uniform> count: u32;
          @group(0) @binding(1) var<storage, read_write> out: array<u32>;
          var<{0}> first: array<u32, {1}>;
          var<{0}> second: array<u32, {1}>;
          @compute @workgroup_size(32) fn main(@builtin(global_invocation_id) id: vec3u) {{
            for (var i = 0u; i < {1}; i++) {{ first[i] = 1; second[i] = 100; }}
            if id.x >= count {{ return; }}
            out[id.x] = first[(id.x >> 3) & 7] + second[count - 63];
          }})",
                                                                  space, length));
        const test::Buffers after =
            kernel.run({{"count", test::bytes_of<uint32_t>({63})}, {"out", test::Bytes(252)}}, {2});
        std::vector<uint32_t> expected(size_t{8} * length, 101);
        expected.resize(63, 100);
        EXPECT_EQ(test::values_of<uint32_t>(after.at("out")), expected)
            << set << ' ' << space << ' ' << length;
      }
    }
  }
}

}  // namespace
}  // namespace lanework::cpu
