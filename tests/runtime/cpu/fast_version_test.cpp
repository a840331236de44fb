// The edges of what the cpu device does for speed: the search between versions, streaming stores, private
// reductions and division by a uniform.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "support/fenced_kernel.h"

namespace lanework {
namespace {

using test::Buffers;
using test::bytes_of;
using test::FencedKernel;
using Words = std::vector<uint32_t>;

/// A kernel with the buffers `a` and `out`, the parameters `p`, and `x` for its global id.
std::string kernel(std::string_view size, std::string_view body, std::string_view out = "array<u32>") {
  return fmt::format(R"(
    @group(0) @binding(0) var<storage> a: array<u32>;
    @group(0) @binding(1) var<storage, read_write> out: {};
    @group(0) @binding(2) var<storage> p: vec4u;
    @compute @workgroup_size({})
    fn main(@builtin(global_invocation_id) gid: vec3u, @builtin(workgroup_id) group: vec3u) {{ let x = gid.x; {} }})",
                     out, size, body);
}

Words counting(size_t count, uint32_t first = 1) {
  Words words(count);
  std::iota(words.begin(), words.end(), first);
  return words;
}

Buffers buffers(const Words& a, const Words& out, Words p = {}) {
  p.resize(4);
  return {{"a", bytes_of(a)}, {"out", bytes_of(out)}, {"p", bytes_of(p)}};
}

Words output(const FencedKernel& compiled, Buffers given, Workgroups workgroups, uint32_t threads = 0) {
  return test::values_of<uint32_t>(compiled.run(std::move(given), workgroups, threads).at("out"));
}

/// For outputs that are too long to print.
testing::AssertionResult are_equal(const Words& actual, const Words& expected) {
  const auto [found, right] = std::ranges::mismatch(actual, expected);
  if (found == actual.end()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "word " << found - actual.begin() << " is " << *found << ", not "
                                     << *right;
}

TEST(Search, RunsEveryWorkgroupOnceWhereverTheEdgesAre) {
  for (const uint32_t size : {1, 4, 24}) {
    const FencedKernel compiled(
        "cpu", kernel(std::to_string(size), "if x == p.x { return; } out[x] += a[x - p.y] + 1;"));
    for (const uint32_t workgroups : {1, 2, 3, 31, 33, 97, 1021}) {
      const uint32_t count = workgroups * size;
      for (const uint32_t edge : {0U, 1U, count / 3, count - 1, count}) {
        const uint32_t hole = count - edge / 2;
        const uint32_t length = count - edge / 3;
        Words expected(count + 200);
        for (uint32_t x = 0; x < count; ++x)
          expected[x] = x == hole ? 0 : x - edge < length ? x - edge + 2 : 1;
        for (const uint32_t threads : {1, 0}) {
          ASSERT_TRUE(
              are_equal(output(compiled, buffers(counting(length), Words(expected.size()), {hole, edge}),
                               {workgroups}, threads),
                        expected))
              << workgroups << " workgroups of " << size << ", edge " << edge;
        }
      }
    }
  }
}

TEST(Search, FindsTheEdgeInEachRowOfAFlatWorkgroupNumber) {
  constexpr uint32_t kWorkgroups = 77;
  for (const char* column : {"g % p.x", "g - g / p.x * p.x", "g % 8", "u32((i32(g) - 20) % 8)"}) {
    const std::string source =
        kernel("16", fmt::format("let g = group.x; out[x] = a[({}) * 16 + x % 16];", column));
    const FencedKernel compiled("cpu", source);
    for (const uint32_t length : {1, 40, 127, 128}) {
      const Buffers given = buffers(counting(length), Words(size_t{16} * kWorkgroups), {8});
      ASSERT_TRUE(are_equal(output(compiled, given, {kWorkgroups}),
                            output(FencedKernel("interp", source), given, {kWorkgroups})))
          << column << ", " << length << " words";
    }
  }
}

TEST(Search, LeavesIdsPastItsLimitToTheGeneralVersion) {
  constexpr uint32_t kCount = (1 << 20) + 77;
  for (const auto& [size, axis, workgroups] : {std::tuple{"1", "x", Workgroups{kCount}},
                                               {"16", "x / 16", {kCount}},
                                               {"1", "y", {1, kCount}},
                                               {"1", "z", {1, 1, kCount}}}) {
    const FencedKernel compiled("cpu", kernel(size, fmt::format("out[gid.{0}] = gid.{0} + 1;", axis)));
    EXPECT_TRUE(are_equal(output(compiled, buffers({0}, Words(kCount)), workgroups), counting(kCount)))
        << axis;
  }
}

TEST(Merging, LetsNeighboursTakeDifferentPaths) {
  const std::string source = R"(
    @group(0) @binding(0) var<storage> a: array<u32>;
    @group(0) @binding(1) var<storage, read_write> out: array<u32>;
    @compute @workgroup_size(4) fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
      let x = id.x * 4 + lane;
      if id.x >= 3 { out[x] = a[((id.x - 3) * 4 + lane) / 2]; } else { out[x] = a[x] * 3 + a[x + 1]; }
    })";
  const Buffers given = buffers(counting(400), Words(400));
  for (const uint32_t lanes : {0, 8, 16}) {
    EXPECT_TRUE(are_equal(output(FencedKernel("cpu", source, {.lanes = lanes}), given, {100}, 1),
                          output(FencedKernel("interp", source), given, {100})));
  }
}

TEST(Merging, LetsAWorkgroupWaitForTheOneBefore) {
  const std::string body = R"(
    var before = 0u;
    while x > 0 && before == 0 { before = atomicLoad(&out[x - 1]); }
    atomicStore(&out[x], before + a[x]);)";
  const FencedKernel compiled("cpu", kernel("1", body, "array<atomic<u32>>"), {.lanes = 8});
  for (const uint32_t threads : {1, 0})
    EXPECT_TRUE(are_equal(output(compiled, buffers(Words(64, 1), Words(64)), {64}, threads), counting(64)));
}

TEST(Gathers, MayHaveAConstantTermThatIsPastTheEnd) {
  for (const char* index : {"a[x] + 5000", "a[x] + 20"}) {
    const std::string source =
        kernel("32", fmt::format("let i = {}; if i < arrayLength(&a) {{ out[x] = a[i]; }}", index));
    Words a(12);
    for (uint32_t i = 0; i < a.size(); ++i) a[i] = i * 5 % 14 - (i % 2 == 0 ? 5000 : 20);
    const Words expected = output(FencedKernel("interp", source), buffers(a, Words(32)), {1});
    ASSERT_NE(expected, Words(32));
    for (const uint32_t lanes : {4, 16})
      EXPECT_EQ(output(FencedKernel("cpu", source, {.lanes = lanes}), buffers(a, Words(32)), {1}), expected);
  }
}

TEST(Prefetching, IgnoresIndicesThatPassThroughFloats) {
  const std::string source = kernel("64", "out[x] = a[bitcast<u32>(bitcast<f32>(x) * f32(p.x))];");
  Words expected(128);
  for (uint32_t x = 0; x < expected.size(); ++x) expected[x] = 2 * x + 1;
  EXPECT_EQ(output(FencedKernel("cpu", source, {.lanes = 8}), buffers(counting(256), Words(128), {2}), {2}),
            expected);
}

TEST(Streaming, FillsALargeOutputFromAnyStart) {
  struct Case {
    const char* size;
    const char* type;
    uint32_t words;  ///< In an element.
    const char* value;
  };
  constexpr uint32_t kWords = (17 << 20) / 4;
  for (const Case& one : {Case{"64", "u32", 1, "i + 1"},
                          {"16, 4", "u32", 1, "i + 1"},
                          {"64", "vec2u", 2, "2 * i + vec2u(1, 2)"},
                          {"8, 8", "vec4u", 4, "4 * i + vec4u(1, 2, 3, 4)"}}) {
    const std::string source =
        kernel(one.size, fmt::format("let i = gid.y * p.y + x + p.x; out[i] = {};", one.value),
               fmt::format("array<{}>", one.type));
#ifdef __x86_64__
    EXPECT_NE(Module::from_wgsl(source).emit(Format::Asm, {.lanes = 16}).find("movnt"), std::string::npos)
        << one.type;
#endif
    const FencedKernel compiled("cpu", source, {.lanes = 16});
    const auto width = static_cast<uint32_t>(std::stoi(one.size));
    const uint32_t columns = (kWords / one.words + 63) / 64;
    for (const uint32_t start : {0, 1, 8}) {
      Words expected = counting(kWords);
      std::fill_n(expected.begin(), start * one.words, 0);
      EXPECT_TRUE(are_equal(
          output(compiled, buffers({0}, Words(kWords), {start, columns * width}), {columns}), expected))
          << one.type << " from " << start;
    }
  }
}

TEST(Reductions, MergeAsTheirAtomicsWould) {
  for (const char* scalar : {"u32", "i32"}) {
    for (const auto& [operation, operand] : {std::pair{"Add", "v"},
                                             {"Sub", "v"},
                                             {"Min", "v"},
                                             {"Max", "v"},
                                             {"Xor", "v"},
                                             {"And", "~(1u << (v % 7))"},
                                             {"Or", "1u << (v % 7)"}}) {
      const std::string source =
          kernel("64",
                 fmt::format("let v = x * 2654435761; atomic{}(&out[x % 23 * 2], {}({}));", operation, scalar,
                             operand),
                 fmt::format("array<atomic<{}>>", scalar));
      Words before = counting(40);
      for (uint32_t& word : before) word *= 0x1F2E3D4D;
      EXPECT_EQ(output(FencedKernel("cpu", source), buffers({0}, before), {300}),
                output(FencedKernel("interp", source), buffers({0}, before), {300}))
          << operation << " of " << scalar;
    }
  }
}

TEST(Aliasing, AReductionIsSharedIfAnotherBindingSeesIt) {
  const Device device("cpu");
  const Kernel compiled(device, Module::from_wgsl(R"(
    @group(0) @binding(0) var<storage, read_write> reduction: array<atomic<u32>>;
    @group(0) @binding(1) var<storage, read_write> same: array<atomic<u32>>;
    @group(0) @binding(2) var<storage, read_write> seen: array<u32>;
    @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) gid: vec3u) {
      atomicOr(&reduction[0], 1);
      seen[gid.x] = atomicLoad(&same[0]);
    })"),
                        {.cache = false});
  const Buffer reduction(device, 4);
  const Buffer seen(device, 40000);
  compiled.dispatch({10000}, {{"reduction", reduction}, {"same", reduction}, {"seen", seen}});
  EXPECT_TRUE(are_equal(seen.to_vector<uint32_t>(), Words(10000, 1)));
}

// What such a kernel gives is open, but an unchecked store gigabytes away would end the process.
TEST(Aliasing, AKernelThatOverwritesItsOwnSizesStaysInBounds) {
  const Device device("cpu");
  const Kernel compiled(device, Module::from_wgsl(kernel("64", "out[x * p.y + p.x] = 0x30000000;")),
                        {.cache = false});
  for (const uint32_t threads : {1, 0}) {
    Words words(64 * 500);
    words[1] = 1;
    const Buffer both = Buffer::from(device, words);
    compiled.dispatch({500}, {{"out", both}, {"p", both}}, {.threads = threads});
    EXPECT_EQ(both.to_vector<uint32_t>()[0], 0x30000000);
  }
}

TEST(Cancelling, StopsTheFastVersionInALongLoop) {
  const Device device("cpu");
  const Kernel compiled(
      device,
      Module::from_wgsl(kernel(
          "8, 8",
          "var sum = 0u; for (var k = 0u; k < p.x; k++) { sum = sum * 3 + a[x + k % 4]; } out[x] = sum;")),
      {.cache = false});
  const Buffer p = Buffer::from(device, Words{1 << 30, 0, 0, 0});
  EXPECT_THROW(
      compiled.dispatch({10000}, {{"a", Buffer(device, 1 << 20)}, {"out", Buffer(device, 1 << 20)}, {"p", p}},
                        {.timeout = std::chrono::milliseconds(20)}),
      Error);
}

TEST(Interleaving, GivesEachComponentItsPlaceOnEveryPath) {
  // Whole, strided, gathered, masked and out-of-bounds accesses, and a value that crosses a barrier.
  const std::string source = R"(
    @group(0) @binding(0) var<storage> a: array<vec4u>;
    @group(0) @binding(1) var<storage, read_write> out: array<vec4u>;
    @group(0) @binding(2) var<storage> p: vec4u;
    @compute @workgroup_size(48) fn main(@builtin(global_invocation_id) gid: vec3u) {
      let x = gid.x;
      let v = a[x] * p.x + (a[x % p.y] ^ a[x * 3]) + a[(x * x) & 127] / p.y;
      out[x] = v;
      storageBarrier();
      if x % 5 != 0 { out[x + 500] = min(v, a[x + 7]); }
      out[1000 + x * 7 % 481] = v * v;
    })";
  const FencedKernel oracle("interp", source);
  for (const uint32_t lanes : {0, 4, 8, 32}) {
    const FencedKernel compiled("cpu", source, {.lanes = lanes});
    for (const uint32_t length : {200, 1500}) {
      const Buffers given = buffers(counting(4 * length), Words(4 * 1481), {3, 37});
      ASSERT_TRUE(are_equal(output(compiled, given, {10}), output(oracle, given, {10}))) << lanes << " lanes";
    }
  }
}

TEST(Division, ByAUniformIsExactAtEveryEdge) {
  const std::string source = kernel(
      "64", "let v = a[x]; out[x] = vec4u(v / p.x, v % p.x, u32(i32(v) / i32(p.x)), u32(i32(v) % i32(p.x)));",
      "array<vec4u>");
  const FencedKernel oracle("interp", source);
  const FencedKernel compiled("cpu", source, {.lanes = 8});
  Words edges{3, 7, 10, 641, 6700417, 0x55555555, 0xAAAAAAAB};
  for (uint32_t bit = 0; bit < 32; ++bit) {
    for (const uint32_t value : {(1U << bit) - 1, 1U << bit, (1U << bit) + 1})
      edges.insert(edges.end(), {value, 0 - value});
  }
  for (const uint32_t divisor : edges) {
    Words dividends = edges;
    for (const uint32_t most : {0x7FFFFFFFU, 0x80000000U, 0xFFFFFFFFU}) {
      for (const uint32_t magnitude : {divisor, 0 - divisor}) {
        const uint32_t multiple = most - most % std::max(magnitude, 1U);
        dividends.insert(dividends.end(), {multiple - 1, multiple, multiple + 1, 0 - multiple, 1 - multiple});
      }
    }
    const Buffers given = buffers(dividends, Words(4 * dividends.size()), {divisor});
    ASSERT_TRUE(are_equal(output(compiled, given, {4}), output(oracle, given, {4}))) << "by " << divisor;
  }
}

TEST(NarrowReads, GiveWhatTheInterpreterGives) {
  const std::vector<std::string> reads{
      "select(a[b / 4] & 0xffff, a[b / 4] >> 16, (b & 2) != 0)",
      "select(a[b / 4] & 0xffff0000, a[b / 4] << 16, (b & 2) == 0)",
      "extractBits(a[p.y + b / 4], (b & 2) * 8, 16)",
      "(a[b / 2] >> (b % 2 * 16)) & 0xffff",
      "bitcast<u32>(unpack2x16float(a[b / 2 + p.y])[b % 2])",
      "select((a[b / 4] >> (b % 4 * 8)) | (a[b / 4 + 1] << (32 - b % 4 * 8)), a[b / 4], b % 4 * 8 == 0)",
  };
  Words words = counting(900);
  for (uint32_t& word : words) word = word * 2654435761U & 0xBFFFBFFF;  // No half is a NaN.
  for (const std::string& read : reads) {
    for (const char* start :
         {"x * 18 + p.x * 2", "x / 2 * 18 + x % 2 * 8 + 2", "x * 3 + p.x", "2000 - x * 10"}) {
      const std::string source = kernel("24", fmt::format(R"(
        if x % 7 == p.z {{ return; }}
        var hash = 0u;
        for (var k = 0u; k < 5; k++) {{ let b = {} + 2 * k; hash = hash * 31 + ({}); }}
        out[x] = hash;)",
                                                          start, read));
      const Buffers given = buffers(words, Words(240), {3, 5, 2});
      const Words expected = output(FencedKernel("interp", source), given, {10});
      for (const uint32_t lanes : {0, 16})
        ASSERT_TRUE(are_equal(output(FencedKernel("cpu", source, {.lanes = lanes}), given, {10}), expected))
            << source;
    }
  }
}

}  // namespace
}  // namespace lanework
