// What HLSL says and WGSL cannot, at least not in that way.
#include <gtest/gtest.h>

#include <numeric>

#include "base/scalar.h"
#include "support/export.h"
#include "support/shared.h"

namespace lanework::test {
namespace {

Bytes counting(size_t count, uint32_t first = 1) {
  std::vector<uint32_t> words(count);
  std::iota(words.begin(), words.end(), first);
  return bytes_of(words);
}

bool has(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

/// In both languages. Gives the WGSL.
std::string expect_same_results(const std::string& source, const Buffers& inputs = {{"data", counting(16)}},
                                Workgroups workgroups = {}) {
  const Module module = Module::from_hlsl(source);
  const Buffers expected = run(Device("interp"), module, inputs, workgroups);
  EXPECT_NE(expected, inputs);
  for (const std::string& judge : present_judges()) {
    if (judge == "slang" && has(source, "// undefined in HLSL")) continue;
    EXPECT_EQ(run_export(judge, module, inputs, workgroups), expected) << judge << " on\n"
                                                                       << module.emit(format_for(judge));
  }
  return module.emit(Format::Wgsl);
}

TEST(ExportOfHlsl, SeparatesRegistersThatShareANumber) {
  const std::string text = expect_same_results(R"(
    cbuffer Params : register(b0) { uint scale; };
    StructuredBuffer<uint> given : register(t0);
    RWStructuredBuffer<uint> data : register(u0);
    StructuredBuffer<uint> more : register(t1);
    [numthreads(4, 1, 1)] void main(uint i : SV_GroupIndex) { data[i] = scale * given[i] + more[i]; })",
                                               {{"Params", counting(4, 3)},
                                                {"given", counting(4)},
                                                {"data", counting(4)},
                                                {"more", counting(4, 100)}});
  for (const char* part : {"(0) var<uniform> Params", "(2) var<storage, read> given",
                           "(3) var<storage, read_write> data", "(1) var<storage, read> more"})
    EXPECT_TRUE(has(text, part)) << part << " is not in\n" << text;
}

TEST(ExportOfHlsl, KeepsHlslsPackings) {
  expect_same_results(R"(
    struct Item { uint id; uint3 at; uint2x3 grid; row_major float2x2 turn; bool is_on; };
    cbuffer Params { uint first; uint3 shift; uint steps[3]; uint last; Item fixed; };
    RWStructuredBuffer<Item> data;
    [numthreads(2, 1, 1)] void main(uint i : SV_GroupIndex) {
      Item item = data[i];
      item.at += shift * steps[i + 1] + first;
      item.grid[i] = fixed.grid[1 - i] + last;
      item.is_on = fixed.id > i;
      data[i + 2] = item;
    })",
                      {{"Params", counting(48, 0x3F800000)}, {"data", counting(60, 0x40000000)}});
}

TEST(ExportOfHlsl, DeclaresAtomicOnlyWhatIsReachedAtomically) {
  const std::string text = expect_same_results(R"(
    struct Cell { uint2 bounds; int least; uint plain; };
    RWStructuredBuffer<Cell> data;
    groupshared uint3 counts[2];
    void count(RWStructuredBuffer<Cell> cells, uint i) { InterlockedMax(cells[0].bounds[i % 2], 10 * i); }
    [numthreads(8, 1, 1)] void main(uint i : SV_GroupIndex) {
      if (i < 2) counts[i] = uint3(i, 5, 7);
      GroupMemoryBarrierWithGroupSync();
      count(data, i);
      InterlockedMin(data[1].least, 3 - int(i));
      InterlockedAdd(counts[i % 2].y, i);
      AllMemoryBarrierWithGroupSync();
      if (i == 0) {
        data[2] = data[0];
        data[3].bounds = counts[1].xy + counts[0].zy;
      }
    })");
  EXPECT_TRUE(has(text, "bounds: array<atomic<u32>, 2>,\n  least: atomic<i32>,\n  plain: u32,")) << text;
}

TEST(ExportOfHlsl, MixesHalvesWordsAndAtomicsInOneBuffer) {
  expect_same_results(R"(
    RWByteAddressBuffer data;
    [numthreads(4, 1, 1)] void main(uint i : SV_GroupIndex) {
      data.Store<float16_t>(2 * i, float16_t(i) + 0.5h);
      data.Store<uint16_t>(8 + 2 * i, uint16_t(data.Load(48 + 4 * i) * 9999));
      data.InterlockedAdd(16, i);
      data.InterlockedMin(20, -int(i));
    })");
}

TEST(ExportOfHlsl, CopiesArgumentsThatAlias) {
  expect_same_results(R"(
    RWStructuredBuffer<uint> data;
    struct Nothing {};
    static uint total = 3;
    void trade(inout uint a, inout uint b, Nothing unused) { a += 10; b = 2 * b + total; total++; }
    [numthreads(1, 1, 1)] void main() {
      Nothing nothing;
      uint3 v = uint3(data[0], data[1], data[2]);
      trade(v.x, v[data[0]], nothing);
      trade(v.z, v.z, nothing);
      trade(total, data[3], nothing);
      switch (v.x) {
        case 11: v.y++;
        default: v.y *= 2;
        case 3: v.z += v.y; break;
        case 4: v.z = 0;
      }
      do { if (v.x++ % 2) continue; data[4] += v.x; } while (v.x < 15);
      data[0] = v.x; data[1] = v.y; data[2] = v.z; data[5] = total;
    })");
}

TEST(ExportOfHlsl, PassesNoBufferThatItsCalleeReachesInAnotherWay) {
  for (const char* call : {"move(data, data)", "twice(data)", "add(data)"}) {
    expect_same_results(std::string(R"(
      RWStructuredBuffer<uint> data;
      void move(RWStructuredBuffer<uint> from, RWStructuredBuffer<uint> to) { to[0] = from[1]; from[2] = to[0]; }
      void twice(RWStructuredBuffer<uint> both) { move(both, both); }
      uint first() { return data[0]; }
      void add(RWStructuredBuffer<uint> to) { to[0] = 7; to[1] += first(); }
      [numthreads(1, 1, 1)] void main() { )") +
                        call + "; }");
  }
}

TEST(ExportOfHlsl, KeepsTheObjectsOfMethodsShared) {
  expect_same_results(R"(
    struct Tile {
      uint cells[4];
      uint mirror(uint i, uint x) { cells[i] = x; AllMemoryBarrierWithGroupSync(); return cells[3 - i]; }
    };
    groupshared Tile tile;
    RWStructuredBuffer<Tile> data;
    [numthreads(4, 1, 1)] void main(uint i : SV_GroupIndex) {
      data[2].cells[i] = data[1].mirror(i, 10 * tile.mirror(i, data[0].cells[i]));
    })");
}

TEST(ExportOfHlsl, MakesValuesOfUniformStatics) {
  const std::string text = expect_same_results(R"(
    cbuffer Params { uint count; };
    RWStructuredBuffer<uint> data;
    struct Ids { uint3 group : SV_GroupID; uint lane : SV_GroupIndex; };
    static uint trips, lane;
    groupshared uint ring[4];
    void halve(inout uint x) { x /= 2; }
    void turn() {
      uint limit = trips;
      halve(limit);
      for (uint t = 0; t < limit; t++) {
        ring[lane] = data[lane];
        GroupMemoryBarrierWithGroupSync();
        data[lane] += ring[(lane + 1) % 4];
        GroupMemoryBarrierWithGroupSync();
      }
    }
    [numthreads(4, 1, 1)] void main(Ids ids) { trips = count + ids.group.x; lane = ids.lane; turn(); })",
                                               {{"Params", counting(4, 6)}, {"data", counting(4)}});
  EXPECT_TRUE(has(text, "fn turn(trips: ptr<function, u32>)") && has(text, "var<private> lane")) << text;
  EXPECT_FALSE(has(text, "workgroupUniformLoad")) << text;
}

TEST(ExportOfHlsl, AgreesOnAConditionFromSharedMemory) {
  const std::string text = expect_same_results(R"(
    RWStructuredBuffer<uint> data;
    groupshared uint left;
    [numthreads(4, 1, 1)] void main(uint i : SV_GroupIndex) {
      if (i == 2) left = data[i];
      GroupMemoryBarrierWithGroupSync();
      while (left > 0) {
        data[i] += left;
        GroupMemoryBarrierWithGroupSync();
        if (i == 0) left--;
        GroupMemoryBarrierWithGroupSync();
      }
    })");
  EXPECT_TRUE(has(text, "workgroupUniformLoad(&agreed)")) << text;
}

TEST(ExportOfHlsl, WalksEveryInvocationThroughBarriersThatSomeWouldMiss) {
  expect_same_results(R"(
    RWStructuredBuffer<uint> data;
    groupshared uint ring[8];
    static uint lane;
    uint pass_on(uint x) {
      ring[lane] = x;
      GroupMemoryBarrierWithGroupSync();
      const uint taken = ring[(lane + 1) % 8];
      GroupMemoryBarrierWithGroupSync();
      return taken;
    }
    [numthreads(8, 1, 1)] void main(uint i : SV_GroupIndex) {
      lane = i;
      if (i == 0 || data[i] > 6) return;  // undefined in HLSL
      uint sums[2] = {data[i], 0};
      for (uint t = 0; t < i; t++) {
        uint fresh;
        fresh += t;
        sums[t % 2] += pass_on(sums[0] + fresh);
      }
      data[i] = sums[0] * 100 + sums[1];
    })");
}

TEST(ExportOfHlsl, ProvesTheMatmulSeedUniformWithNoMoreBarriers) {
  FIND_SHARED_OR_SKIP(path, "seeds/tfjs_matmul.hlsl");
  constexpr int32_t kBatch = 2, kRows = 70, kInner = 130, kColumns = 3;
  const auto digits = [](int32_t count) {  // Their sums are exact in any order.
    std::vector<float> values(count);
    for (int32_t i = 0; i < count; ++i) values[i] = static_cast<float>(i * 7 % 10);
    return bytes_of(values);
  };
  const std::vector<int32_t> shapes{
      0,        0, 0, 0, kBatch, kRows, kInner,           0,        kBatch, kInner,
      kColumns, 0, 0, 0, 0,      0,     kRows * kColumns, kColumns, 0,      0};
  const std::string text = expect_same_results(read_text(path),
                                               {{"0:0", digits(kBatch * kRows * kColumns)},
                                                {"0:1", digits(kBatch * kRows * kInner)},
                                                {"0:2", digits(kBatch * kInner * kColumns)},
                                                {"0:3", bytes_of(shapes)}},
                                               {kColumns, 2, kBatch});
  EXPECT_FALSE(has(text, "workgroupUniformLoad")) << text;
}

TEST(ExportOfHlsl, KeepsTheMatrixOfTheF16Seed) {
  FIND_SHARED_OR_SKIP(path, "seeds/f16_matrix_uniform.hlsl");
  std::string source = "RWStructuredBuffer<float16_t2> shown;\n" + read_text(path);
  source.insert(source.rfind("return;"), "for (uint i = 0; i < 4; i++) shown[i] = w[i];");
  std::vector<uint16_t> halves(8);
  for (int i = 0; i < 8; ++i) halves[i] = bits_of(Scalar::F16, i + 1);
  expect_same_results(source, {{"cbuffer_u", bytes_of(halves)}, {"shown", Bytes(16)}});
}

}  // namespace
}  // namespace lanework::test
