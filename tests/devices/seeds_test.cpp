// The reference kernels of shared/seeds, unchanged, against the same sums in double precision.
#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <random>

#include "base/scalar.h"
#include "support/device_test.h"
#include "support/export.h"
#include "support/shared.h"

namespace lanework::test {
namespace {

std::vector<float> random_floats(size_t count, std::mt19937& random) {
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random() >> 8) / 0x1p23F - 1;
  return values;
}

void expect_close(const Bytes& result, const std::vector<double>& reference) {
  const std::vector<float> actual = values_of<float>(result);
  ASSERT_EQ(actual.size(), reference.size());
  double largest = 0;
  for (const double value : reference) largest = std::max(largest, std::abs(value));
  ASSERT_GT(largest, 0);
  for (size_t i = 0; i < actual.size(); ++i)
    ASSERT_NEAR(actual[i], reference[i], 1e-5 * largest) << "at " << i;
}

/// A matrix in Q4_0, with its product by a vector.
struct QuantizedMatrix {
  Bytes blocks;
  std::vector<double> product;

  QuantizedMatrix(uint32_t rows, const std::vector<float>& x, std::mt19937& random) : product(rows) {
    for (double& sum : product) {
      for (size_t first = 0; first < x.size(); first += 32) {
        const uint16_t scale = bits_of(Scalar::F16, (static_cast<double>(random() % 2001) - 1000) / 50000);
        blocks.insert(blocks.end(), {static_cast<std::byte>(scale), static_cast<std::byte>(scale >> 8)});
        for (size_t j = first; j < first + 16; ++j) {
          const int pair = static_cast<int>(random() % 256);
          blocks.push_back(static_cast<std::byte>(pair));
          sum += to_float(Scalar::F16, scale) * ((pair % 16 - 8.0) * x[j] + ((pair >> 4) - 8.0) * x[j + 16]);
        }
      }
    }
    blocks.resize((blocks.size() + 3) / 4 * 4);
  }
};

using Runner = std::function<Buffers(const Module&, Buffers, Workgroups)>;

Runner on(const Device& device) {
  return [=](const Module& module, Buffers buffers, Workgroups workgroups) {
    return run(device, module, std::move(buffers), workgroups);
  };
}

void check_swiglu(const Runner& runner, uint32_t n, uint32_t k) {
  FIND_SHARED_OR_SKIP(path, "seeds/swiglu_q4_0.wgsl");
  std::mt19937 random(n);
  const std::vector<float> x = random_floats(k, random);
  const QuantizedMatrix gate(n, x, random);
  const QuantizedMatrix up(n, x, random);
  std::vector<double> y(n);
  for (uint32_t i = 0; i < n; ++i) y[i] = gate.product[i] / (1 + std::exp(-gate.product[i])) * up.product[i];

  const Buffers buffers = runner(Module::load(path),
                                 {{"0:0", gate.blocks},
                                  {"0:1", up.blocks},
                                  {"0:2", bytes_of(x)},
                                  {"0:3", Bytes(4 * n)},
                                  {"0:4", bytes_of<uint32_t>({n, k, 0, 0})}},
                                 {(n + 3) / 4});
  expect_close(buffers.at("0:3"), y);
}

/// Of each m x k matrix by a k x n one; if there are too few of those, they repeat.
std::vector<double> products(const std::vector<float>& a, const std::vector<float>& b, size_t m, size_t k,
                             size_t n) {
  std::vector<double> c(a.size() / k * n);
  for (size_t row = 0; row < a.size() / k; ++row) {
    const float* right = &b[row / m * k * n % b.size()];
    for (size_t i = 0; i < k; ++i) {
      const double left = a[row * k + i];
      for (size_t column = 0; column < n; ++column) c[row * n + column] += left * right[i * n + column];
    }
  }
  return c;
}

/// A batch of left matrices, each by the same right one.
void check_gemm(const Runner& runner, uint32_t batch, uint32_t m, uint32_t k, uint32_t n) {
  FIND_SHARED_OR_SKIP(path, "seeds/tfjs_gemm.wgsl");
  std::mt19937 random(m);
  const std::vector<float> a = random_floats(batch * m * k, random);
  const std::vector<float> b = random_floats(k * n, random);
  const std::vector<double> c = products(a, b, m, k, n);

  std::vector<uint32_t> uniforms{std::bit_cast<uint32_t>(NAN), std::bit_cast<uint32_t>(INFINITY), 0, 0};
  uniforms.insert(uniforms.end(), {batch, m, k, 0, m * k, k, 0, 0});
  uniforms.insert(uniforms.end(), {1, k, n, 0, k * n, n, 0, 0});
  uniforms.insert(uniforms.end(), {batch, m, n, 0, m * n, n, m, n, k, 0, 0, 0});
  const Buffers buffers = runner(
      Module::load(path),
      {{"0:0", Bytes(4 * c.size())}, {"0:1", bytes_of(a)}, {"0:2", bytes_of(b)}, {"0:3", bytes_of(uniforms)}},
      {n / 32, m / 32, batch});
  expect_close(buffers.at("0:0"), c);
}

void check_matmul(const Runner& runner, uint32_t batch, uint32_t m, uint32_t k, uint32_t n) {
  FIND_SHARED_OR_SKIP(path, "seeds/tfjs_matmul.hlsl");
  std::mt19937 random(m);
  const std::vector<float> a = random_floats(batch * m * k, random);
  const std::vector<float> b = random_floats(batch * k * n, random);
  const std::vector<double> c = products(a, b, m, k, n);
  const std::vector<uint32_t> rows{0, 0, 0, 0, batch, m, k, 0, batch, k, n, 0, 0, 0, 0, 0, m * n, n, 0, 0};
  const Buffers buffers = runner(
      Module::load(path),
      {{"0:0", Bytes(4 * c.size())}, {"0:1", bytes_of(a)}, {"0:2", bytes_of(b)}, {"0:3", bytes_of(rows)}},
      {n, (m + 63) / 64, batch});
  expect_close(buffers.at("0:0"), c);
}

DEVICE_SUITE(Seeds);

TEST_P(Seeds, SwigluWithRowsLeftOver) { check_swiglu(on(device()), 37, 96); }

TEST_P(Seeds, SwigluAtFullSize) { check_swiglu(on(device()), is("interp") ? 512 : 8192, 2048); }

TEST_P(Seeds, GemmWithABroadcastMatrix) { check_gemm(on(device()), 3, 64, 96, 128); }

TEST_P(Seeds, GemmAtFullSize) {
  const uint32_t size = is("interp") ? 256 : 1024;
  check_gemm(on(device()), 1, size, size, size);
}

TEST_P(Seeds, MatmulWithRaggedEdges) { check_matmul(on(device()), 2, 200, 130, 3); }

TEST_P(Seeds, MatmulAtFullSize) {
  const uint32_t size = is("interp") ? 96 : 512;
  check_matmul(on(device()), 1, size, size, size);
}

TEST(TracedSeeds, UnpackHalvesFromAConstantBuffer) {
  FIND_SHARED_OR_SKIP(path, "seeds/f16_matrix_uniform.hlsl");
  const Device device("interp");
  std::vector<uint16_t> halves;
  for (int i = 1; i <= 8; ++i) halves.push_back(bits_of(Scalar::F16, i));
  std::vector<std::string> writes;
  Kernel(device, Module::load(path))
      .trace({}, {{"0:0", Buffer::from(device, halves)}}, {}, [&](const TraceLine& line) {
        for (const TraceLine::Value& value : line.values) {
          if (value.kind == "write" && value.name.starts_with('w'))
            writes.push_back(value.name + " = " + value.text);
        }
      });
  EXPECT_EQ(writes, (std::vector<std::string>{"w = [(0.0, 0.0), (0.0, 0.0), (0.0, 0.0), (0.0, 0.0)]",
                                              "w = [(1.0, 2.0), (3.0, 4.0), (5.0, 6.0), (7.0, 8.0)]",
                                              "w[1] = (1.0, 2.0)", "w[1] = (2.0, 1.0)", "w[0].y = 3.0"}));
}

TEST(ExportedSeeds, GiveTheSameSums) {
  for (const std::string& judge : present_judges()) {
    SCOPED_TRACE(judge);
    const Runner runner = [&](const Module& module, Buffers buffers, Workgroups workgroups) {
      return run_export(judge, module, std::move(buffers), workgroups);
    };
    check_swiglu(runner, 37, 96);
    check_gemm(runner, 3, 64, 96, 128);
  }
}

}  // namespace
}  // namespace lanework::test
