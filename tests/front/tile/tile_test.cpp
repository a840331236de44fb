#include "lanework/tile.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <cstdlib>
#include <numeric>

#include "support/device_test.h"
#include "support/export.h"

namespace lanework::tile {
namespace {

using Floats = std::vector<float>;

/// Small integers, whose sums are exact in any order.
Floats numbers(size_t count) {
  Floats values(count);
  for (size_t i = 0; i < count; ++i) values[i] = static_cast<float>(i * 2654435761U >> 7 & 15) - 8;
  return values;
}

class Tiles : public test::DeviceTest {
 protected:
  /// The tensor `y`, from a dispatch that the checker finds no error in and agrees with. It checks
  /// both the tile form and the layout for a GPU.
  static Floats run(const std::function<void()>& body, Workgroups blocks, std::vector<Given> given,
                    const std::vector<uint64_t>& shape) {
    const Module module = Module::from_tiles("test", body);
    const Kernel kernel(device(), module);
    std::vector<Floats> results;
    for (const int round : {0, 1, 2}) {
      const bool is_checked = round != 0;
      if (round == 2) setenv("LANEWORK_CHECK_GPU_LAYOUT", "1", 1);
      const Buffer y(device(), 4 * std::reduce(shape.begin(), shape.end(), uint64_t{1}, std::multiplies()));
      given.emplace_back("y", y, shape);
      if (!is_checked) kernel.dispatch(blocks, arguments(module, given));
      for (const Finding& finding :
           is_checked ? kernel.check(blocks, arguments(module, given)).findings : std::vector<Finding>())
        EXPECT_FALSE(finding.is_error || finding.kind == "uninitialized") << finding.text;
      given.pop_back();
      results.push_back(y.to_vector<float>());
    }
    unsetenv("LANEWORK_CHECK_GPU_LAYOUT");
    EXPECT_EQ(results[0], results[1]);
    EXPECT_EQ(results[0], results[2]);
    if (is("interp")) expect_exports_to_give(results[0], module, blocks, given, shape);
    return results[0];
  }

  static void expect_exports_to_give(const Floats& expected, const Module& module, Workgroups blocks,
                                     std::vector<Given> given, const std::vector<uint64_t>& shape) {
    const Buffer y(device(), 4 * expected.size());
    given.emplace_back("y", y, shape);
    for (const std::string& judge : test::present_judges()) {
      y.write(0, test::Bytes(y.size()));
      test::dispatch_export(judge, module, {}, blocks, arguments(module, given));
      EXPECT_EQ(y.to_vector<float>(), expected) << "exported, on " << judge;
    }
  }

  static Buffer on_device(const Floats& values) { return Buffer::from(device(), values); }

  /// Each element less the sum along each axis in turn, which moves a tile between every kind of layout.
  template <uint32_t kA, uint32_t kB, uint32_t kC>
  static void expect_reductions() {
    const Floats x = numbers(size_t{kA} * kB * kC);
    const auto body = [] {
      const auto tile = load<kA, kB, kC>(input<float, 3>("x"), {0, 0, 0});
      const auto along_last = sum<2>(tile);
      store(output<float, 3>("y"), {0, 0, 0},
            tile - sum<0>(tile) + max<1>(tile) * 3 - along_last + min<0>(along_last) + sum(tile));
    };
    const Floats y = run(body, {1}, {{"x", on_device(x), {kA, kB, kC}}}, {kA, kB, kC});
    const auto at = [&](size_t a, size_t b, size_t c) { return x[(a * kB + b) * kC + c]; };
    const auto row = [&](size_t a, size_t b) {
      return std::reduce(&x[(a * kB + b) * kC], &x[(a * kB + b) * kC] + kC);
    };
    const float total = std::reduce(x.begin(), x.end());
    for (size_t i = 0; i < x.size(); ++i) {
      const size_t a = i / kC / kB, b = i / kC % kB, c = i % kC;
      float down = 0, most = -99, least = 1e9;
      for (size_t k = 0; k < kA; ++k) down += at(k, b, c), least = std::min(least, row(k, b));
      for (size_t k = 0; k < kB; ++k) most = std::max(most, at(a, k, c));
      ASSERT_EQ(y[i], x[i] - down + most * 3 - row(a, b) + least + total)
          << kA << "x" << kB << "x" << kC << " at " << i;
    }
  }
};
ON_EVERY_DEVICE(Tiles);

TEST_P(Tiles, ViewAndPermuteATensor) {
  const auto body = [] {
    const auto columns = view(input<float, 1>("x"), 1, {2, 3}, {1, 4});
    store(output<float, 2>("y"), {0, 0}, permute<1, 0>(load<2, 4>(columns, {0, 0}, -1)));
  };
  EXPECT_EQ(
      run(body, {1}, {{"x", on_device({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14}), {15}}}, {4, 2}),
      (Floats{1, 2, 5, 6, 9, 10, -1, -1}));
}

TEST_P(Tiles, WorkOnBits) {
  const auto body = [] {
    const auto y = output<float, 2>("y");
    const auto small = iota<1, 4>();
    store(y, {0, 0}, astype<float>((-16 >> small & 0xFF) | 1 << small));
    store(y, {1, 0}, unpack(iota<1, 2>() * 0x400 + 0x42003C00, Storage::F16));
    store(y, {2, 0}, rounded(astype<float>(small) + 256, Storage::BF16));
    store(y, {3, 0}, bitcast<float>((small + 127) << 23) + round(astype<float>(small) / 2));
    store(y, {4, 0}, astype<float>(dot4(small * 0x100 + 0xFF, Tile<int32_t, 1, 4>(0x0305))));
  };
  EXPECT_EQ(run(body, {1}, {}, {5, 4}),
            (Floats{241, 250, 252, 254, 1, 3, 2, 3, 256, 256, 258, 260, 1, 2, 5, 10, -5, -2, 1, 4}));
}

TEST_P(Tiles, MultiplyFactorsThatPassAnExportsMemory) {
  const auto body = [] {
    const auto x = load<16, 1024>(input<float, 2>("x"), {0, 0});
    store(output<float, 2>("y"), {0, 0},
          mma(x, permute<1, 0>(load<16, 1024>(input<float, 2>("z"), {0, 0})), Tile<float, 16, 16>(1)));
  };
  EXPECT_EQ(run(body, {1},
                {{"x", on_device(Floats(1000, 2)), {1, 1000}}, {"z", on_device(Floats(2000, 3)), {2, 1000}}},
                {2, 2}),
            (Floats{6001, 6001, 1, 1}));
}

TEST_P(Tiles, AreCutAtTheTensorsEdge) {
  const Floats x = numbers(5 * 37);
  const auto body = [] {
    const auto tile = load<2, 16>(input<float, 2>("x"), {bid(1), bid(0) - 1}, 100);
    store(output<float, 2>("y"), {bid(1), bid(0)}, tile * parameter<float>("factor"));
  };
  const Floats y = run(body, {5, 4}, {{"x", on_device(x), {5, 37}}, {"factor", 2}}, {7, 60});
  for (size_t i = 0; i < y.size(); ++i) {
    const size_t row = i / 60, column = i % 60 - 16;
    ASSERT_EQ(y[i], 2 * (row < 5 && column < 37 ? x[row * 37 + column] : 100)) << i;
  }
}

TEST_P(Tiles, ReduceAndBroadcastAlongEveryAxis) {
  expect_reductions<2, 1, 4>();
  expect_reductions<4, 8, 16>();
  expect_reductions<1, 2, 2048>();
  expect_reductions<64, 16, 2>();
  expect_reductions<1, 1, 8192>();
}

TEST_P(Tiles, MultiplyInALoopThatCarriesTheSum) {
  constexpr size_t kM = 40, kN = 21, kK = 35;
  const Floats a = numbers(kM * kK), b = numbers(kK * kN);
  const auto body = [] {
    const auto left = input<float, 2>("a"), right = input<float, 2>("b");
    Variable total = Tile<float, 32, 16>(0);
    loop(0, cdiv(left.extent<1>(), 8), [&](const Index& k) {
      total += matmul(load<32, 8>(left, {bid(0), k}), load<8, 16>(right, {k, bid(1)}));
    });
    store(output<float, 2>("y"), {bid(0), bid(1)}, total);
  };
  const Floats y =
      run(body, {2, 2}, {{"a", on_device(a), {kM, kK}}, {"b", on_device(b), {kK, kN}}}, {kM, kN});
  for (size_t i = 0; i < y.size(); ++i) {
    float expected = 0;
    for (size_t k = 0; k < kK; ++k) expected += a[i / kN * kK + k] * b[k * kN + i % kN];
    ASSERT_EQ(y[i], expected) << i;
  }
}

TEST_P(Tiles, GatherAndScatterUnderMasks) {
  const auto body = [] {
    const auto i = iota<8>();
    const auto values = gather(input<float, 1>("x"), 5 - i, i < 6, astype<float>(i) * -1);
    scatter(output<float, 1>("y"), i, values + where(i % 2 == 0, 0.5, 0), (i != 1) & !(i > 6));
  };
  EXPECT_EQ(run(body, {1}, {{"x", on_device({1, 2, 3, 4, 5, 6}), {6}}}, {8}),
            (Floats{6.5, 0, 4.5, 3, 2.5, 1, -5.5, 0}));
}

TEST_P(Tiles, BranchAndLeaveOnScalars) {
  const auto body = [] {
    Variable x = astype<float>(iota<4>());
    const Tile<float, 4> before = x;
    loop(0, parameter<int32_t>("most"), [&](const Index& i) {
      leave_if(sum(x) > 40);
      when(i % 2 == 0, [&] { x = x * 2; }, [&] { x += 1; });
    });
    when(bid(0) == 1, [&] { store(output<float, 1>("y"), {0}, x + before * 100); });
  };
  EXPECT_EQ(run(body, {2}, {{"most", 99}}, {4}), (Floats{6, 114, 222, 330}));
  EXPECT_EQ(run(body, {2}, {{"most", -1}}, {4}), (Floats{0, 101, 202, 303}));
}

TEST_P(Tiles, SeeTheirOwnBlocksStores) {
  const auto body = [] {
    const auto y = output<float, 1>("y");
    const auto i = iota<2048>();
    store(y, {0}, astype<float>(i));
    store(y, {0}, gather(y, 2047 - i));
  };
  const Floats y = run(body, {1}, {}, {2048});
  for (size_t i = 0; i < y.size(); ++i) ASSERT_EQ(y[i], 2047 - i);
}

TEST_P(Tiles, UpdateAPartitionInPlaceAcrossALoop) {
  const auto body = [] {
    const auto y = output<float, 1>("y");
    store(y, {0}, astype<float>(iota<512>()));
    loop(1, 4,
         [&](const Index& i) { store(y, {i}, load<512>(y, {i - 1}) + sum(load<2>(y, {i * 256 - 1}))); });
  };
  const Floats y = run(body, {1}, {}, {2048});
  for (size_t i = 512; i < y.size(); ++i)
    ASSERT_EQ(y[i], y[i - 512] + y[i / 512 * 512 - 1] + y[i / 512 * 512 - 2]);
}

TEST_P(Tiles, CarryOnlyTheVariablesThatChange) {
  const auto body = [] {
    Variable fixed = Tile<float, 4>(5);
    Variable last = Tile<float, 4>(0);
    Variable total = Tile<float, 4>(0);
    loop(0, 9, [&](const Index& i) {
      Variable inner = astype<float>(i);
      loop(0, 2, [&](const Index&) { inner += 1; });
      when(i == 3, [&] {
        last = fixed + inner;
        leave_if(true);
      });
      total += inner;
    });
    store(output<float, 1>("y"), {0}, total * 100 + last);
  };
  EXPECT_EQ(run(body, {1}, {}, {4}), Floats(4, 910));
}

TEST_P(Tiles, KeepAFillThatTheStorageCannotHold) {
  const Module module = Module::from_tiles("fill", [] {
    store(output<float, 1>("y"), {0},
          load<4>(input<float, 1>("x", Storage::F16), {0}, 1e9F + astype<float>(iota<4>()) * 64));
  });
  const Buffer y(device(), 16);
  Kernel(device(), module)
      .dispatch({1},
                arguments(module, {{"x", Buffer::from(device(), std::vector<uint16_t>{0x3C00, 0x4000}), {2}},
                                   {"y", y, {4}}}));
  EXPECT_EQ(y.to_vector<float>(), (Floats{1, 2, 1e9F + 128, 1e9F + 192}));
}

TEST_P(Tiles, MultiplyAViewThatPassesItsBuffersEnd) {
  constexpr uint32_t kDepth = 256;
  constexpr uint32_t kLength = 40 * kDepth + 72;
  const Module module = Module::from_tiles("past_the_end", [] {
    const auto x = view(input<float, 1>("x", Storage::F16), 0, {128, kDepth}, {kDepth, 1});
    Variable sums = Tile<float, 64, 128>(0);
    loop(0, parameter<int32_t>("steps"), [&](const Index& step) {
      sums = mma(load<64, 32>(x, {0, step}), permute<1, 0>(load<128, 32>(x, {0, step})),
                 Tile<float, 64, 128>(sums));
    });
    store(output<float, 2>("y"), {0, 0}, sums);
  });
  const Buffer ones = Buffer::from(device(), std::vector<uint16_t>(128 * kDepth, 0x3C00));
  const Buffer y(device(), 4 * 64 * 128);
  Kernel(device(), module)
      .dispatch({1}, arguments(module, {{"x", Buffer::wrap(device(), ones.address(), 2 * kLength), {kLength}},
                                        {"steps", kDepth / 32.0},
                                        {"y", y, {64, 128}}}));
  Floats expected;
  for (int row = 0; row < 64; ++row) {
    for (int column = 0; column < 128; ++column)
      expected.push_back(std::max(row, column) < 40 ? kDepth : std::max(row, column) == 40 ? 72 : 0);
  }
  EXPECT_EQ(y.to_vector<float>(), expected);
}

TEST_P(Tiles, RoundToSixteenBits) {
  const Floats x{1.00390625F, 1.01171875F, -3e38F, INFINITY, std::bit_cast<float>(0x7FFFFFFF)};
  const Module module = Module::from_tiles("round", [] {
    const auto tile = load<8>(input<float, 1>("x"), {0});
    const auto brains = output<float, 1>("brains", Storage::BF16);
    store(brains, {0}, tile);
    store(output<float, 1>("halves", Storage::F16), {0}, load<8>(brains, {0}));
  });
  const Buffer brains(device(), 10), halves(device(), 8);
  Kernel(device(), module)
      .dispatch({1}, arguments(module,
                               {{"x", on_device(x), {5}}, {"brains", brains, {5}}, {"halves", halves, {4}}}));
  EXPECT_EQ(brains.to_vector<uint16_t>(), (std::vector<uint16_t>{0x3F80, 0x3F82, 0xFF62, 0x7F80, 0x7FC0}));
  EXPECT_EQ(halves.to_vector<uint16_t>(), (std::vector<uint16_t>{0x3C00, 0x3C10, 0xFC00, 0x7C00}));
}

TEST_P(Tiles, StoreFloatsAndIntegersInEightBits) {
  const Module module = Module::from_tiles("narrow", [] {
    const auto small = output<float, 1>("small", Storage::E4M3);
    store(small, {0}, load<4>(input<float, 1>("x"), {0}));
    store(output<int32_t, 1>("bytes", Storage::I8), {0},
          load<4>(input<int32_t, 1>("n", Storage::U8), {0}) + 1);
  });
  const Buffer small(device(), 3), bytes(device(), 3), n(device(), 3);
  n.write(0, std::as_bytes(std::span("\x01\x7F\xFF", 3)));
  Kernel(device(), module)
      .dispatch({1}, arguments(module, {{"x", on_device(Floats{1.0625F, -1e9F, 0x1p-9F}), {3}},
                                        {"small", small, {3}},
                                        {"n", n, {3}},
                                        {"bytes", bytes, {3}}}));
  EXPECT_EQ(small.to_vector<uint8_t>(), (std::vector<uint8_t>{0x38, 0xFE, 0x01}));
  EXPECT_EQ(bytes.to_vector<int8_t>(), (std::vector<int8_t>{2, -128, 0}));
}

TEST(TileFindings, PointAtTheLineOfCpp) {
  constexpr uint32_t kFirst = __LINE__ + 2;
  const Module module = Module::from_tiles("faulty", [] {
    const auto values = gather(input<float, 1>("x"), iota<8>());
    const auto inverses = 1 / values;
    store(output<float, 1>("y"), {0}, inverses);
  });
  const Device device("interp");
  const CheckReport report =
      Kernel(device, module)
          .check({2}, arguments(module, {{"x", Buffer(device, 28), {7}}, {"y", Buffer(device, 32), {8}}}));
  std::vector<std::pair<std::string, uint32_t>> found;
  for (const Finding& finding : report.findings) found.emplace_back(finding.kind, finding.line - kFirst);
  EXPECT_EQ(found, (decltype(found){{"out-of-bounds", 0}, {"race", 2}, {"nan", 1}}));
  EXPECT_TRUE(report.findings[0].text.starts_with(fmt::format("{}:{}:", __FILE__, kFirst)))
      << report.findings[0].text;
}

TEST(TileFindings, WarnOfAnUnwrittenOutput) {
  const Module module = Module::from_tiles("short", [] { store(output<int32_t, 1>("y"), {0}, iota<8>()); });
  const Device device("interp");
  const CheckReport report =
      Kernel(device, module).check({1}, arguments(module, {{"y", Buffer(device, 40), {10}}}));
  ASSERT_EQ(report.findings.size(), 1);
  EXPECT_EQ(report.findings[0].message,
            "2 of the 10 elements of 'y' were left unwritten, starting with y[8]");
}

TEST(TileTraces, ShowEachOperationAtItsLine) {
  constexpr uint32_t kLine = __LINE__ + 1;
  const Module module = Module::from_tiles("traced", [] { sum(iota<4>() + bid(0)); });
  std::vector<TraceLine> lines;
  Kernel(Device("interp"), module).trace({2}, {}, {.invocation = {1, 0, 0}}, [&](const TraceLine& line) {
    lines.push_back(line);
  });
  ASSERT_EQ(lines.size(), 1);
  EXPECT_EQ(lines[0].line, kLine);
  EXPECT_TRUE(lines[0].text.ends_with("add = [1, 2, 3, 4]; sum = [10]")) << lines[0].text;
}

TEST(TileFindings, PointAtABodyInAnotherFile) {
  constexpr uint32_t kLine = __LINE__ + 1;
  const auto body = [] { gather(input<float, 1>("x"), iota<8>()); };
  const Module module = Module::from_tiles("faulty", body, std::source_location());
  const Device device("interp");
  const CheckReport report =
      Kernel(device, module).check({1}, arguments(module, {{"x", Buffer(device, 28), {7}}}));
  ASSERT_EQ(report.findings.size(), 1);
  EXPECT_TRUE(report.findings[0].text.starts_with(fmt::format("{}:{}:", __FILE__, kLine)))
      << report.findings[0].text;
}

template <typename Work>
std::string error_of(Work work) {
  try {
    work();
  } catch (const Error& error) {
    const std::string_view text = error.what();
    return std::string(
        text.substr(text.find("error: ") == std::string_view::npos ? 0 : text.find("error: ") + 7));
  }
  return {};
}

TEST(TileMistakes, AreNamed) {
  const auto refusal = [](const std::function<void()>& body) {
    return error_of([&] { Kernel(Device("interp"), Module::from_tiles("wrong", body)); });
  };
  EXPECT_TRUE(refusal([] {
                std::optional<Index> inner;
                loop(0, 2, [&](const Index& i) { inner.emplace(i + 1); });
                *inner + 1;
              }).ends_with("in a loop or a branch that has ended; carry it out in a Variable"));
  EXPECT_EQ(refusal([] { parameter<float>("x"), input<float, 1>("x"); }), "'x' is declared twice");
  std::optional<Tensor<float, 1, false>> foreign;
  Module::from_tiles("other", [&] { foreign = input<float, 1>("x"); });
  EXPECT_EQ(refusal([&] { input<float, 1>("own"), load<8>(*foreign, {0}); }),
            "this tensor belongs to another kernel");
  EXPECT_EQ(refusal([] { leave_if(true); }), "leave_if must be in a loop");
  EXPECT_EQ(refusal([] { bid(3); }), "a dispatch has only the axes 0, 1 and 2");
  EXPECT_EQ(refusal([] { input<int32_t, 1>("x", Storage::F16); }),
            "the storage of 'x' does not hold its type");
  const Module large = Module::from_tiles("large", [] { matmul(iota<32768, 2>(), iota<2, 2>()); });
  EXPECT_TRUE(
      error_of([&] { large.emit(Format::Wgsl); }).starts_with("the tiles that are kept up to here pass"));
  EXPECT_EQ(error_of([] { bid(0); }), "a tile can be used only in the body that Module::from_tiles is given");
}

TEST(TileArguments, AreChecked) {
  const Module module = Module::from_tiles("two", [] { input<float, 2>("x"), parameter<int32_t>("count"); });
  const Buffer buffer(Device("interp"), 24);
  const auto refusal = [&](const std::vector<Given>& given) {
    return error_of([&] { arguments(module, given); });
  };
  EXPECT_EQ(refusal({{"x", buffer, {2, 3}}, {"count", 1}}), "");
  EXPECT_EQ(refusal({{"x", buffer, {2, 4}}, {"count", 1}}),
            "tensor 'x' needs 32 bytes for its shape, but its buffer has 24");
  EXPECT_EQ(refusal({{"x", buffer, {6}}, {"count", 1}}), "'x' is a tensor, and takes a buffer and 2 extents");
  EXPECT_EQ(refusal({{"x", buffer, {2, 3}}, {"count", 0.5}}),
            "parameter 'count' is an int32_t, which cannot hold 0.5");
  EXPECT_EQ(refusal({{"x", buffer, {2, 3}}}), "'count' is missing");
  EXPECT_EQ(refusal({{"cuont", 1}}), "the kernel has no tensor or parameter 'cuont'; did you mean 'count'?");
}

}  // namespace
}  // namespace lanework::tile
