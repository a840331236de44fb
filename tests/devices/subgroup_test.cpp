// Subgroup and quad operations against plain C++, in whole and partial subgroups, with and without
// divergence.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "support/device_test.h"

namespace lanework::test {
namespace {

constexpr const char* kPrelude = R"(enable subgroups; enable f16; diagnostic(off, subgroup_uniformity);
@group(0) @binding(0) var<storage, read_write> out: array<u32>;
)";

uint32_t value_of(uint32_t index) { return (index * 2654435761U >> 7) ^ (index << 29); }

/// What one invocation sees of its subgroup. Every invocation holds `value_of` its index.
struct View {
  uint32_t base;
  uint32_t lane;
  std::vector<uint32_t> active;  ///< Lanes.

  uint32_t own() const { return value_of(base + lane); }
  uint32_t read(uint32_t from) const {
    return std::ranges::count(active, from) != 0 ? value_of(base + from) : 0;
  }

  /// Over the active lanes below `end`.
  template <typename T, typename Combine>
  T fold(T total, Combine combine, uint32_t end = 128) const {
    for (const uint32_t other : active) {
      if (other < end) total = combine(total, value_of(base + other));
    }
    return total;
  }

  uint32_t ballot_of_odd(uint32_t word) const {
    uint32_t bits = 0;
    for (const uint32_t other : active) {
      if (other / 32 == word) bits |= (read(other) & 1) << other % 32;
    }
    return bits;
  }
};

struct Operation {
  const char* wgsl;  ///< Of `v`, the value, and `lane`.
  uint32_t (*expected)(const View&);
};

uint32_t odd_product(uint32_t total, uint32_t v) { return total * (v | 1); }
uint32_t small_sum(uint32_t total, uint32_t v) { return total + v % 16; }
int32_t signed_min(int32_t total, uint32_t v) { return std::min(total, static_cast<int32_t>(v)); }
int32_t signed_max(int32_t total, uint32_t v) { return std::max(total, static_cast<int32_t>(v)); }
uint32_t small_min(uint32_t total, uint32_t v) { return std::min(total, v % 999 + 1); }
uint32_t small_max(uint32_t total, uint32_t v) { return std::max(total, v % 999 + 1); }

// clang-format off
const Operation kOperations[] = {
    {"subgroupAdd(v)", [](const View& s) { return s.fold(0U, std::plus()); }},
    {"subgroupMul(v | 1)", [](const View& s) { return s.fold(1U, odd_product); }},
    {"subgroupMin(v)", [](const View& s) { return s.fold(~0U, [](uint32_t a, uint32_t b) { return std::min(a, b); }); }},
    {"subgroupMax(v)", [](const View& s) { return s.fold(0U, [](uint32_t a, uint32_t b) { return std::max(a, b); }); }},
    {"subgroupMin(i32(v))", [](const View& s) -> uint32_t { return s.fold(INT32_MAX, signed_min); }},
    {"subgroupMax(i32(v))", [](const View& s) -> uint32_t { return s.fold(INT32_MIN, signed_max); }},
    {"subgroupAnd(v | 0xF0F0)", [](const View& s) { return s.fold(~0U, std::bit_and()) | 0xF0F0; }},
    {"subgroupOr(v & (v >> 3))", [](const View& s) { return s.fold(0U, [](uint32_t a, uint32_t b) { return a | (b & b >> 3); }); }},
    {"subgroupXor(v)", [](const View& s) { return s.fold(0U, std::bit_xor()); }},
    {"subgroupInclusiveAdd(v)", [](const View& s) { return s.fold(0U, std::plus(), s.lane + 1); }},
    {"subgroupExclusiveAdd(v)", [](const View& s) { return s.fold(0U, std::plus(), s.lane); }},
    {"subgroupInclusiveMul(v | 1)", [](const View& s) { return s.fold(1U, odd_product, s.lane + 1); }},
    {"subgroupExclusiveMul(v | 1)", [](const View& s) { return s.fold(1U, odd_product, s.lane); }},
    {"subgroupAdd(vec3(1f, f32(v % 16), 2f)).y", [](const View& s) { return s.fold(0U, small_sum); }},
    {"subgroupExclusiveAdd(f16(v % 16))", [](const View& s) { return s.fold(0U, small_sum, s.lane); }},
    {"subgroupMin(f32(v % 999 + 1))", [](const View& s) { return s.fold(~0U, small_min); }},
    {"-subgroupMax(-f16(v % 999 + 1))", [](const View& s) { return s.fold(~0U, small_min); }},
    {"subgroupMax(vec2(f32(v % 999 + 1))).y", [](const View& s) { return s.fold(0U, small_max); }},
    {"subgroupAll(v % 16 != 3)", [](const View& s) { return s.fold(1U, [](uint32_t a, uint32_t b) { return b % 16 != 3 ? a : 0; }); }},
    {"subgroupAny(v % 16 == 3)", [](const View& s) { return s.fold(0U, [](uint32_t a, uint32_t b) { return b % 16 == 3 ? 1 : a; }); }},
    {"subgroupBallot(v % 2 == 1).x", [](const View& s) { return s.ballot_of_odd(0); }},
    {"subgroupBallot(v % 2 == 1)[1 + lane % 3]", [](const View& s) { return s.ballot_of_odd(1 + s.lane % 3); }},
    {"subgroupElect()", [](const View& s) -> uint32_t { return s.lane == s.active[0]; }},
    {"subgroupBroadcastFirst(v)", [](const View& s) { return s.read(s.active[0]); }},
    {"subgroupBroadcast(v, 2)", [](const View& s) { return s.read(2); }},
    {"subgroupBroadcast(v, 100)", [](const View& s) { return s.read(100); }},
    {"subgroupShuffle(v, v % 40)", [](const View& s) { return s.read(s.own() % 40); }},
    {"subgroupShuffle(vec2(0, v), i32(lane) - 2).y", [](const View& s) { return s.read(s.lane - 2); }},
    {"subgroupShuffle(f16(v % 999), lane / 2)", [](const View& s) { return s.read(s.lane / 2) % 999; }},
    {"subgroupShuffleXor(v, 5)", [](const View& s) { return s.read(s.lane ^ 5); }},
    {"subgroupShuffleUp(v, 3)", [](const View& s) { return s.read(s.lane - 3); }},
    {"subgroupShuffleDown(v, 3)", [](const View& s) { return s.read(s.lane + 3); }},
    {"quadBroadcast(v, 2)", [](const View& s) { return s.read(s.lane / 4 * 4 + 2); }},
    {"quadSwapX(v)", [](const View& s) { return s.read(s.lane ^ 1); }},
    {"quadSwapY(v)", [](const View& s) { return s.read(s.lane ^ 2); }},
    {"quadSwapDiagonal(v)", [](const View& s) { return s.read(s.lane ^ 3); }},
};
// clang-format on
constexpr uint32_t kCount = std::size(kOperations);

class Subgroups : public DeviceTest {
 protected:
  static std::vector<uint32_t> sizes() {
    return is("cuda") ? std::vector<uint32_t>{32} : std::vector<uint32_t>{4, 8, 16, 32, 64, 128};
  }

  /// Runs every operation where `#` stands in `flow`. Invocations with the same `party` get there together,
  /// and those with a negative one never do.
  static void check(uint32_t width, uint32_t height, std::string flow,
                    const std::function<int(uint32_t)>& party) {
    std::string operations;
    for (uint32_t i = 0; i < kCount; ++i) {
      operations += fmt::format("out[index * {} + {}] = u32({});\n", kCount, i, kOperations[i].wgsl);
    }
    const std::string source =
        fmt::format(R"({}
      @compute @workgroup_size({}, {})
      fn main(@builtin(local_invocation_index) index: u32, @builtin(subgroup_invocation_id) lane: u32) {{
        let v = ((index * 2654435761) >> 7) ^ (index << 29);
        {}
      }})",
                    kPrelude, width, height, flow.replace(flow.find('#'), 1, operations));
    for (const uint32_t size : sizes()) {
      const auto out = output_of<uint32_t>(source, width * height * kCount, {}, {}, {.subgroup_size = size});
      for (uint32_t index = 0; index < width * height; ++index) {
        View view{.base = index / size * size, .lane = index % size};
        for (uint32_t other = view.base; other < std::min(view.base + size, width * height); ++other) {
          if (party(other) == party(index)) view.active.push_back(other - view.base);
        }
        for (uint32_t i = 0; i < kCount; ++i) {
          ASSERT_EQ(out[index * kCount + i], party(index) < 0 ? 0 : kOperations[i].expected(view))
              << kOperations[i].wgsl << " in invocation " << index << ", with subgroups of " << size;
        }
      }
    }
  }
};
ON_EVERY_DEVICE(Subgroups);

TEST_P(Subgroups, Whole) {
  check(128, 1, "#", [](uint32_t) { return 0; });
}

TEST_P(Subgroups, PartialAndAcrossRows) {
  check(15, 5, "#", [](uint32_t) { return 0; });
}

TEST_P(Subgroups, UnderABranchAndAfterAReturn) {
  check(70, 1, "if index % 7 == 0 { return; } if index % 3 != 1 { # }",
        [](uint32_t index) { return index % 7 == 0 || index % 3 == 1 ? -1 : 0; });
}

TEST_P(Subgroups, OnTheWayOutOfALoop) {
  check(67, 1, "for (var i = 0u; ; i++) { if i == index % 3 { # break; } }",
        [](uint32_t index) { return static_cast<int>(index % 3); });
}

TEST_P(Subgroups, MeetAgainAfterALoopASwitchAndACall) {
  const std::string source = std::string(kPrelude) + R"(
    fn early(index: u32) -> u32 { if index % 2 == 0 { return subgroupAdd(1u); } return 100 * subgroupAdd(1u); }
    @compute @workgroup_size(8) fn main(@builtin(local_invocation_index) index: u32) {
      var trips = 0u;
      var met = 0u;
      loop {
        if (index + trips) % 2 == 0 { continue; }
        continuing { met += subgroupAdd(1u); trips++; break if trips > index; }
      }
      var cased = 0u;
      switch index { case 0, 5, 6: { cased = subgroupAdd(1u); } default: { if index == 1 { break; } cased = subgroupAdd(1u); } }
      let called = early(index);
      if index == 2 { out[0] = met; out[1] = cased; out[2] = called; }
      if index == 5 { out[3] = met; out[4] = cased; out[5] = called; }
      let all = subgroupAdd(1u);
      if index == 7 { out[6] = all; }
    })";
  EXPECT_EQ(output_of<uint32_t>(source, 7),
            (std::vector<uint32_t>{8 + 7 + 6, 4, 4, 8 + 7 + 6 + 5 + 4 + 3, 3, 400, 8}));
}

TEST_P(Subgroups, FloatsCombineInThePinnedOrder) {
  const std::string source = std::string(kPrelude) + R"(
    @group(0) @binding(1) var<storage> x: array<f32>;
    @compute @workgroup_size(32) fn main(@builtin(local_invocation_index) i: u32) {
      out[i] = bitcast<u32>(subgroupAdd(x[i]));
      out[32 + i] = bitcast<u32>(subgroupInclusiveAdd(x[i]));
    })";
  std::vector<float> x(32);
  for (uint32_t i = 0; i < 32; ++i)
    x[i] = std::ldexp(static_cast<float>(value_of(i) % 100003) - 50000.3F, i * 7 % 19);
  std::vector<float> sum = x;
  std::vector<float> scan = x;
  for (uint32_t distance = 1; distance < 32; distance *= 2) {
    const std::vector<float> before = sum;
    for (uint32_t i = 0; i < 32; ++i) sum[i] = before[i] + before[i ^ (16 / distance)];
    for (uint32_t i = 31; i >= distance; --i) scan[i] += scan[i - distance];
  }
  ASSERT_NE(sum[0], std::accumulate(x.begin(), x.end(), 0.0F));
  sum.insert(sum.end(), scan.begin(), scan.end());
  EXPECT_EQ(output_of<float>(source, 64, {{"x", bytes_of(x)}}), sum);
}

TEST_P(Subgroups, Inputs) {
  const std::string source = std::string(kPrelude) + R"(
    @compute @workgroup_size(7, 5, 2)
    fn main(@builtin(local_invocation_index) i: u32, @builtin(subgroup_invocation_id) lane: u32,
            @builtin(subgroup_size) size: u32, @builtin(subgroup_id) id: u32, @builtin(num_subgroups) count: u32) {
      out[i] = pack4xU8(vec4(lane, size, id, count));
    })";
  for (const uint32_t size : sizes()) {
    const auto out = output_of<uint32_t>(source, 70, {}, {}, {.subgroup_size = size});
    for (uint32_t i = 0; i < 70; ++i)
      ASSERT_EQ(out[i], i % size | size << 8 | i / size << 16 | (69 / size + 1) << 24) << i;
  }
}

}  // namespace
}  // namespace lanework::test
