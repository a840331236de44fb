// Workgroup memory reads as zero until it is written, whatever the workgroup before left in it.
#include <fmt/format.h>

#include <algorithm>

#include "support/device_test.h"

namespace lanework::test {
namespace {

class Zeroing : public DeviceTest {
 protected:
  /// How many invocations of each workgroup find `seen` to be zero after `writes`. More workgroups run than a
  /// GPU holds at once, and each leaves its tile full of ones.
  static void expect_zeros(std::string_view writes, std::string_view seen, uint32_t zeros) {
    const uint32_t workgroups = is("cuda") ? 20000 : 40;
    const std::string source = fmt::format(R"(
      enable f16;
      enable subgroups;
      diagnostic(off, subgroup_uniformity);
      @group(0) @binding(0) var<storage, read_write> out: array<atomic<u32>>;
      @group(0) @binding(1) var<uniform> three: u32;
      var<workgroup> tile: array<f16, 128>;
      @compute @workgroup_size(64)
      fn main(@builtin(local_invocation_index) lane: u32, @builtin(workgroup_id) group: vec3u) {{
        {}
        workgroupBarrier();
        if {} == 0 {{ atomicAdd(&out[group.x], 1); }}
        workgroupBarrier();
        tile[lane] = 1;
        tile[lane + 64] = 1;
        workgroupBarrier();
        if tile[lane * three] == 7 {{ atomicAdd(&out[group.x], 1000); }}
      }})",
                                           writes, seen);
    const auto counts =
        output_of<uint32_t>(source, workgroups, {{"three", bytes_of<uint32_t>({3})}}, {workgroups});
    EXPECT_EQ(std::ranges::count(counts, zeros), workgroups) << writes;
  }
};
ON_EVERY_DEVICE(Zeroing);

TEST_P(Zeroing, CellsThatAreSkippedAreZero) {
  expect_zeros("if lane < three { tile[lane] = 2; }", "tile[lane]", 61);
  expect_zeros("if lane != 40 { tile[lane] = 2; }", "tile[63 - lane]", 1);
  expect_zeros("tile[2 * lane] = 2;", "tile[lane]", 32);
  expect_zeros("tile[lane] = 2;", "tile[lane + three]", 3);
  expect_zeros("for (var i = 3u; i < three; i++) { tile[lane] = 2; }", "tile[lane]", 64);
  expect_zeros("if lane < three { tile[lane] = 2; } else { tile[63 - lane] = 2; }", "tile[lane]", 3);
  expect_zeros("if subgroupElect() { tile[lane] = 2; }", "tile[lane]", 62);
  expect_zeros("if lane >= three { if subgroupElect() { tile[lane / 32 * 32] = 2; } }", "tile[lane]", 62);
}

TEST_P(Zeroing, AnUpdateStartsFromZero) { expect_zeros("tile[lane] *= 2;", "tile[lane]", 64); }

TEST_P(Zeroing, CellsThatAreWrittenKeepTheirValues) {
  expect_zeros("tile[lane] = f16(lane % 4);", "tile[63 - lane]", 16);
  expect_zeros("if lane < three { tile[lane] = 0; } else { tile[lane] = 2; }", "tile[lane ^ 1]", 3);
  expect_zeros("if subgroupElect() { tile[lane / 32] = f16(lane); }", "tile[lane % 2]", 32);
}

}  // namespace
}  // namespace lanework::test
