// Bounds, layouts, zeroing and atomics.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "support/device_test.h"

namespace lanework::test {
namespace {

using Words = std::vector<uint32_t>;

const std::string kOut = "@group(0) @binding(0) var<storage, read_write> out: array<u32>;\n";

Words counting(size_t count, uint32_t first = 0) {
  Words words(count);
  std::iota(words.begin(), words.end(), first);
  return words;
}

DEVICE_SUITE(Bounds);

TEST_P(Bounds, LoadsGiveZeroInEverySpace) {
  const std::string source = kOut + R"(
    @group(0) @binding(1) var<storage> indices: array<i32>;
    @group(0) @binding(2) var<storage> stored: array<u32>;
    @group(0) @binding(3) var<uniform> fixed: vec4<u32>;
    const table = array(1u, 2u, 3u, 4u);
    var<private> own = table;
    var<workgroup> common_copy: array<u32, 4>;
    @compute @workgroup_size(8) fn main(@builtin(local_invocation_index) lane: u32) {
      if lane < 4 { common_copy[lane] = lane + 1; }
      workgroupBarrier();
      let i = indices[lane];
      var local = table;
      let value = local;
      let columns = mat4x2f(1, 0, 2, 0, 3, 0, 4, 0);
      out[lane] = stored[i] + 10 * fixed[i] + 100 * table[i] + 1000 * own[i] + 10000 * common_copy[i] +
                  100000 * local[i] + 1000000 * value[i] + 10000000 * u32(columns[i].x);
    })";
  const Bytes indices = bytes_of<int32_t>({0, 3, 4, -1, INT32_MIN, INT32_MAX, 1 << 30, 1});
  const Bytes data = bytes_of(counting(4, 1));
  EXPECT_EQ(output_of<uint32_t>(source, 8, {{"indices", indices}, {"stored", data}, {"fixed", data}}),
            (Words{11111111, 44444444, 0, 0, 0, 0, 0, 22222222}));
}

TEST_P(Bounds, NeighboursShareACheckOnlyIfTheLengthLetsThem) {
  const std::string source = kOut + R"(
    @group(0) @binding(1) var<storage> words: array<u32>;
    fn four(i: u32) -> u32 { return words[4 * i] + words[4 * i + 1] + words[4 * i + 2] + words[4 * i + 3]; }
    @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) lane: u32) {
      if (arrayLength(&words) & 3) == 0 { out[lane] = 100 + four(lane); } else { out[lane] = four(lane); }
    })";
  EXPECT_EQ(output_of<uint32_t>(source, 4, {{"words", bytes_of(counting(8, 1))}}),
            (Words{110, 126, 100, 100}));
  EXPECT_EQ(output_of<uint32_t>(source, 4, {{"words", bytes_of(counting(6, 1))}}), (Words{10, 11, 0, 0}));
}

TEST_P(Bounds, ConstantBuffersOfAnySizeChangeBetweenDispatches) {
  const Kernel kernel(device(), Module::from_wgsl(kOut + R"(
    @group(0) @binding(1) var<uniform> small: vec4u;
    @group(0) @binding(2) var<storage> indexed: array<u32, 4>;
    @group(0) @binding(3) var<storage> large: array<u32, 100>;
    @compute @workgroup_size(1) fn main() { out[small.x] = small.w + indexed[small.y] + large[99]; })"));
  const Buffer out(device(), 3 * sizeof(uint32_t));
  const auto constant = [](const Words& words) { return Buffer::constant(bytes_of(words)); };
  for (const uint32_t i : {0, 1, 2}) {
    kernel.dispatch({1}, {{"out", out},
                          {"small", constant({i, 2 + i, 0, 1000 * i})},
                          {"indexed", constant({1, 2, 3, 4})},
                          {"large", constant(counting(100, i))}});
  }
  EXPECT_EQ(out.to_vector<uint32_t>(), (Words{102, 1104, 2101}));
}

TEST_P(Bounds, EachIndexIsCheckedByItself) {
  const std::string source = R"(
    struct Grid { cells: array<array<u32, 2>, 2>, row: vec3<u32>, after: u32, read: array<u32, 4> }
    @group(0) @binding(0) var<storage, read_write> grid: Grid;
    @compute @workgroup_size(1) fn main(@builtin(num_workgroups) count: vec3<u32>) {
      let two = 2 * count.x;
      grid.read = array(grid.cells[0][two], grid.cells[1][1 - i32(two)], grid.row[two + 1], grid.cells[two][0]);
      grid.cells[0][two] = 99;
      grid.cells[two][0] = 99;
      grid.row[two + 1] = 99;
    })";
  EXPECT_EQ(values_of<uint32_t>(run(source, {{"grid", bytes_of(counting(12, 1))}}).at("grid")),
            (Words{1, 2, 3, 4, 5, 6, 7, 8, 0, 0, 0, 0}));
}

TEST_P(Bounds, StoresAreDroppedInEverySpace) {
  const std::string source = kOut + R"(
    struct Pair { first: array<u32, 2>, second: array<u32, 2> }
    var<private> own: Pair;
    var<workgroup> common_pair: Pair;
    fn sum(pair: Pair) -> u32 { return pair.first[0] + pair.first[1] + pair.second[0] + pair.second[1]; }
    @compute @workgroup_size(6) fn main(@builtin(local_invocation_index) lane: u32) {
      var local: Pair;
      let i = i32(lane) - 2;
      own.first[i] = 1;
      local.second[i] = 10;
      common_pair.first[i] = 100;
      workgroupBarrier();
      out[lane] = sum(own) + sum(local) + sum(common_pair);
    })";
  EXPECT_EQ(output_of<uint32_t>(source, 6), (Words{200, 200, 211, 211, 200, 200}));
}

TEST_P(Bounds, NeighboursMayStraddleEitherEnd) {
  const std::string source = kOut + R"(
    @group(0) @binding(1) var<storage> x: array<u32>;
    @compute @workgroup_size(32) fn main(@builtin(global_invocation_id) id: vec3<u32>) {
      let i = id.x * 4 - 6;
      out[id.x - 1] = x[i] + x[i + 1] + x[i + 2] + x[i + 3] + x[id.x] + 1;
    })";
  for (const uint32_t length : {1, 3, 17, 63, 121}) {
    const auto x = [=](uint32_t i) { return i < length ? i + 1000 : 0; };
    Words expected(45);
    for (uint32_t id = 1, i = -2; id <= 45; ++id, i += 4)
      expected[id - 1] = x(i) + x(i + 1) + x(i + 2) + x(i + 3) + x(id) + 1;
    EXPECT_EQ(output_of<uint32_t>(source, 45, {{"x", bytes_of(counting(length, 1000))}}, {2}), expected)
        << length;
  }
}

TEST_P(Bounds, AnOffsetThatWrapsIsStillOutside) {
  const std::string source = R"(
    @group(0) @binding(0) var<storage, read_write> data: array<vec4<u32>>;
    @compute @workgroup_size(16) fn main(@builtin(local_invocation_index) lane: u32) {
      let i = (lane << 28) + 1;
      data[i] += vec4(lane + 10);
    })";
  EXPECT_EQ(values_of<uint32_t>(run(source, {{"data", bytes_of(counting(8))}}).at("data")),
            (Words{0, 1, 2, 3, 14, 15, 16, 17}));
}

TEST_P(Bounds, APartOfAnElementIsNotInTheArray) {
  const std::string source = R"(
    struct List { length: u32, items: array<vec4<u32>> }
    @group(0) @binding(0) var<storage, read_write> list: List;
    @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) lane: u32) {
      if lane == 0 { list.length = arrayLength(&list.items); }
      list.items[lane].x = 99;
    })";
  EXPECT_EQ(values_of<uint32_t>(run(source, {{"list", bytes_of(counting(11))}}).at("list")),
            (Words{1, 1, 2, 3, 99, 5, 6, 7, 8, 9, 10}));
}

DEVICE_SUITE(Layout);

TEST_P(Layout, MatricesAndStructsInBothSpaces) {
  for (const char* space : {"uniform", "storage"}) {
    const std::string source = fmt::format(R"(
      struct Packed {{ v: vec3<f32>, s: f32 }}
      @group(0) @binding(0) var<storage, read_write> out: array<f32>;
      @group(0) @binding(1) var<{0}> narrow: mat3x2<f32>;
      @group(0) @binding(2) var<{0}> tall: mat2x3<f32>;
      @group(0) @binding(3) var<{0}> both: Packed;
      @compute @workgroup_size(1) fn main() {{ out[0] = narrow[2][1]; out[1] = tall[1][0]; out[2] = both.s; }})",
                                           space);
    const Bytes data = bytes_of<float>({0, 1, 2, 3, 4, 5, 6, 7});
    EXPECT_EQ(output_of<float>(source, 3, {{"narrow", data}, {"tall", data}, {"both", data}}),
              (std::vector<float>{5, 4, 3}));
  }
}

TEST_P(Layout, StoresLeavePaddingAlone) {
  const std::string source = R"(enable f16;
    struct Padded { a: f16, b: vec3<f16>, @size(8) c: u32 }
    @group(0) @binding(0) var<storage, read_write> data: Padded;
    @compute @workgroup_size(1) fn main() { data = Padded(); })";
  EXPECT_EQ(values_of<uint16_t>(run(source, {{"data", bytes_of(std::vector<uint16_t>(12, 7))}}).at("data")),
            (std::vector<uint16_t>{0, 7, 7, 7, 0, 0, 0, 7, 0, 0, 7, 7}));
}

TEST_P(Layout, LargeArraysCopyAsValues) {
  const std::string source = R"(
    alias Big = array<array<u32, 50>, 60>;
    @group(0) @binding(0) var<storage, read_write> data: array<Big, 2>;
    @compute @workgroup_size(3) fn main(@builtin(local_invocation_index) lane: u32) {
      if lane == 1 { let first = data[0]; data[0] = data[1]; data[1] = first; }
    })";
  Words expected = counting(6000);
  std::ranges::rotate(expected, expected.begin() + 3000);
  EXPECT_EQ(values_of<uint32_t>(run(source, {{"data", bytes_of(counting(6000))}}).at("data")), expected);
}

TEST_P(Layout, EveryWorkgroupStartsAfresh) {
  const std::string source = kOut + R"(
    var<workgroup> tile: array<u32, 5>;
    var<private> seen: array<u32, 2>;
    var<private> seven = 7u;
    @compute @workgroup_size(5) fn main(@builtin(local_invocation_index) lane: u32, @builtin(global_invocation_id) id: vec3<u32>) {
      tile[lane] += 1;
      seen[lane % 2] += 10;
      seven *= 100;
      workgroupBarrier();
      out[id.x] = tile[4 - lane] + seen[0] + seen[1] + seven;
    })";
  EXPECT_EQ(output_of<uint32_t>(source, 5000, {}, {1000}), Words(5000, 711));
}

DEVICE_SUITE(Atomics);

TEST_P(Atomics, CompareExchangeGivesTheOldValueAndItsVerdict) {
  const std::string source = kOut + R"(
    var<workgroup> cell: atomic<i32>;
    @compute @workgroup_size(1) fn main() {
      atomicStore(&cell, -5);
      let missed = atomicCompareExchangeWeak(&cell, 5, 1);
      let hit = atomicCompareExchangeWeak(&cell, -5, 9);
      out[0] = u32(-missed.old_value); out[1] = u32(missed.exchanged);
      out[2] = u32(-hit.old_value); out[3] = u32(hit.exchanged);
      out[4] = u32(atomicLoad(&cell));
    })";
  EXPECT_EQ(output_of<uint32_t>(source, 5), (Words{5, 0, 5, 1, 9}));
}

TEST_P(Atomics, CompareExchangeHasOneWinner) {
  const std::string source = R"(
    @group(0) @binding(0) var<storage, read_write> out: array<atomic<u32>>;
    var<workgroup> cell: atomic<u32>;
    @compute @workgroup_size(50) fn main(@builtin(global_invocation_id) id: vec3<u32>) {
      if atomicCompareExchangeWeak(&out[0], 0, 7).exchanged { atomicAdd(&out[1], 1); }
      if atomicCompareExchangeWeak(&cell, 0, id.x + 1).exchanged { atomicAdd(&out[2], 1); }
    })";
  EXPECT_EQ(output_of<uint32_t>(source, 3, {}, {200}), (Words{7, 1, 200}));
}

TEST_P(Atomics, ACompareExchangeLoopLosesNoUpdate) {
  const std::string source = R"(
    @group(0) @binding(0) var<storage, read_write> out: array<atomic<u32>>;
    @compute @workgroup_size(24) fn main(@builtin(local_invocation_index) lane: u32) {
      var old = atomicLoad(&out[lane % 2]);
      loop {
        let tried = atomicCompareExchangeWeak(&out[lane % 2], old, bitcast<u32>(bitcast<f32>(old) + 0.5));
        if tried.exchanged { break; }
        old = tried.old_value;
      }
    })";
  EXPECT_EQ(output_of<float>(source, 2, {}, {300}), (std::vector<float>{1800, 1800}));
}

TEST_P(Atomics, AddHandsOutEachTicketOnce) {
  const std::string source = kOut + R"(
    @group(0) @binding(1) var<storage, read_write> next: atomic<u32>;
    @compute @workgroup_size(33) fn main(@builtin(global_invocation_id) id: vec3<u32>) {
      if id.x % 3 == 0 { out[atomicAdd(&next, 1)] = id.x / 3; }
    })";
  Words out = output_of<uint32_t>(source, 11 * 500, {{"next", Bytes(4)}}, {500});
  std::ranges::sort(out);
  EXPECT_EQ(out, counting(11 * 500));
}

TEST_P(Atomics, MinAndMaxKnowTheSign) {
  const std::string source = R"(
    struct Cells { low: atomic<i32>, high: atomic<i32>, unsigned_high: atomic<u32> }
    @group(0) @binding(0) var<storage, read_write> out: Cells;
    @compute @workgroup_size(10) fn main(@builtin(local_invocation_index) lane: u32) {
      atomicMin(&out.low, i32(lane) - 4);
      atomicMax(&out.high, i32(lane) - 4);
      atomicMax(&out.unsigned_high, lane - 4);
    })";
  EXPECT_EQ(output_of<int32_t>(source, 3), (std::vector<int32_t>{-4, 5, -1}));
}

TEST_P(Atomics, OutOfBoundsGiveZeroAndChangeNothing) {
  const std::string source = R"(
    struct Cells { some: array<atomic<u32>, 2>, after: array<u32, 4> }
    @group(0) @binding(0) var<storage, read_write> cells: Cells;
    @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) lane: u32) {
      cells.after[lane] += atomicAdd(&cells.some[lane], 100);
    })";
  EXPECT_EQ(values_of<uint32_t>(run(source, {{"cells", bytes_of(counting(6, 1))}}).at("cells")),
            (Words{101, 102, 4, 6, 5, 6}));
}

}  // namespace
}  // namespace lanework::test
