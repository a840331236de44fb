// Control flow under divergence, against the same code in C++.
#include "support/device_test.h"

namespace lanework::test {
namespace {

using Words = std::vector<uint32_t>;

const std::string kOut = "@group(0) @binding(0) var<storage, read_write> out: array<u32>;\n";

template <typename Compute>
Words tabulate(uint32_t count, Compute compute) {
  Words words(count);
  for (uint32_t i = 0; i < count; ++i) words[i] = compute(i);
  return words;
}

DEVICE_SUITE(Control);

TEST_P(Control, EachInvocationTakesItsOwnWay) {
  const std::string source = kOut + R"(
    fn walk(start: u32, steps: ptr<function, u32>) -> u32 {
      var x = start;
      for (var i = 0u; i < start % 11; i++) {
        switch x % 5 {
          case 0, 3: { x += 7; continue; }
          case 1: { if x > 90 { return x * 1000; } x *= 3; }
          default: { if x % 2 == 0 { break; } x += i; }
        }
        for (var j = 0u; ; j++) { *steps += 1; if j * j >= x { break; } }
        if x % 13 == 0 { break; }
        x++;
      }
      return x;
    }
    @compute @workgroup_size(150) fn main(@builtin(local_invocation_index) lane: u32) {
      var steps = 0u;
      let end = walk(lane, &steps);
      out[lane] = end * 256 + steps;
    })";
  EXPECT_EQ(output_of<uint32_t>(source, 150), tabulate(150, [](uint32_t start) {
              uint32_t x = start;
              uint32_t steps = 0;
              for (uint32_t i = 0; i < start % 11; ++i) {
                if (x % 5 == 0 || x % 5 == 3) {
                  x += 7;
                  continue;
                }
                if (x % 5 == 1 && x > 90) return x * 1000 * 256 + steps;
                x = x % 5 == 1 ? x * 3 : x % 2 == 0 ? x : x + i;
                for (uint32_t j = 0; ++steps, j * j < x;) ++j;
                if (x % 13 == 0) break;
                ++x;
              }
              return x * 256 + steps;
            }));
}

TEST_P(Control, ValuesSwapAroundALoop) {
  const std::string source = kOut + R"(
    @compute @workgroup_size(40) fn main(@builtin(local_invocation_index) lane: u32) {
      var a = 0u;
      var b = 1u;
      for (var i = 0u; i < lane; i++) { let next = a + b; a = b; b = next; }
      out[lane] = a;
    })";
  Words expected{0, 1};
  while (expected.size() < 40) expected.push_back(expected.back() + expected.end()[-2]);
  EXPECT_EQ(output_of<uint32_t>(source, 40), expected);
}

TEST_P(Control, AScanAcrossBarriersInTheLargestWorkgroup) {
  const std::string source = kOut + R"(
    var<workgroup> sums: array<u32, 1024>;
    fn exchange(lane: u32, value: u32, distance: u32) -> u32 {
      workgroupBarrier();
      sums[lane] = value;
      workgroupBarrier();
      if lane < distance { return 0; }
      return sums[lane - distance];
    }
    @compute @workgroup_size(16, 8, 8) fn main(@builtin(local_invocation_index) lane: u32) {
      var sum = lane;
      for (var distance = 1u; distance < 1024; distance *= 2) { sum += exchange(lane, sum, distance); }
      out[lane] = sum + workgroupUniformLoad(&sums[3]);
    })";
  EXPECT_EQ(output_of<uint32_t>(source, 1024),
            tabulate(1024, [](uint32_t i) { return i * (i + 1) / 2 + 6; }));
}

TEST_P(Control, InputsInThreeDimensions) {
  const std::string source = kOut + R"(
    @compute @workgroup_size(3, 2, 5)
    fn main(@builtin(global_invocation_index) index: u32, @builtin(global_invocation_id) id: vec3<u32>,
            @builtin(local_invocation_id) local: vec3<u32>, @builtin(local_invocation_index) lane: u32,
            @builtin(workgroup_id) group: vec3<u32>, @builtin(workgroup_index) number: u32,
            @builtin(num_workgroups) count: vec3<u32>) {
      let agree = all(id == group * vec3(3, 2, 5) + local) && all(count == vec3(4, 3, 2));
      out[index] = u32(agree) * (pack4xU8(vec4(id, number)) + lane * 1000);
    })";
  EXPECT_EQ(output_of<uint32_t>(source, 720, {}, {4, 3, 2}), tabulate(720, [](uint32_t i) {
              const uint32_t x = i % 12;
              const uint32_t y = i / 12 % 6;
              const uint32_t z = i / 72;
              return (x | y << 8 | z << 16 | (x / 3 + y / 2 * 4 + z / 5 * 12) << 24) +
                     (x % 3 + y % 2 * 3 + z % 5 * 6) * 1000;
            }));
}

}  // namespace
}  // namespace lanework::test
