#include "ops/fixture.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

#include "base/scalar.h"
#include "support/export.h"

namespace lanework::ops {
namespace {

constexpr uint64_t kGuardBytes = 256;
constexpr std::byte kGuard{0xFF};

uint64_t width_of(Storage storage) { return storage == Storage::F32 ? 4 : 2; }

uint32_t encode(double number, Storage storage) {
  if (storage == Storage::F16) return bits_of(Scalar::F16, number);
  return std::bit_cast<uint32_t>(static_cast<float>(number)) >> (storage == Storage::BF16 ? 16 : 0);
}

double decode(uint32_t bits, Storage storage) {
  if (storage == Storage::F16) return to_float(Scalar::F16, bits);
  return std::bit_cast<float>(bits << (storage == Storage::BF16 ? 16 : 0));
}

Buffer guarded(const Device& device, const Numbers& numbers, Storage storage) {
  std::vector<std::byte> bytes(numbers.size() * width_of(storage) + 2 * kGuardBytes, kGuard);
  for (size_t i = 0; i < numbers.size(); ++i) {
    const uint32_t bits = encode(numbers[i], storage);
    std::memcpy(&bytes[kGuardBytes + i * width_of(storage)], &bits, width_of(storage));
  }
  return Buffer::from(device, bytes);
}

}  // namespace

uint64_t size_of(const Extents& shape) {
  return std::reduce(shape.begin(), shape.end(), uint64_t{1}, std::multiplies());
}

Array::Array(const Device& device, const Numbers& numbers, Extents shape, Storage storage)
    : whole(guarded(device, numbers, storage)),
      tensor{Buffer::wrap(device, static_cast<std::byte*>(whole.address()) + kGuardBytes,
                          whole.size() - 2 * kGuardBytes),
             std::move(shape), storage} {}

Numbers Array::read() const {
  const std::vector<std::byte> bytes = whole.to_vector<std::byte>();
  EXPECT_EQ(std::count(bytes.begin(), bytes.begin() + kGuardBytes, kGuard) +
                std::count(bytes.end() - kGuardBytes, bytes.end(), kGuard),
            2 * kGuardBytes);
  Numbers numbers(tensor.buffer.size() / width_of(tensor.storage));
  for (size_t i = 0; i < numbers.size(); ++i) {
    uint32_t bits = 0;
    std::memcpy(&bits, &bytes[kGuardBytes + i * width_of(tensor.storage)], width_of(tensor.storage));
    numbers[i] = decode(bits, tensor.storage);
  }
  return numbers;
}

Numbers OpsTest::normal(uint64_t count, double mean, double deviation) {
  std::normal_distribution distribution(mean, deviation);
  Numbers numbers(count);
  for (double& number : numbers) number = distribution(random_);
  return numbers;
}

void OpsTest::expect_near(const Array& result, const Numbers& expected, double tolerance) {
  const Numbers actual = result.read();
  ASSERT_EQ(actual.size(), expected.size());
  double largest = 1;
  for (const double number : expected)
    largest = std::isfinite(number) ? std::max(largest, std::abs(number)) : largest;
  const Storage storage = result.tensor.storage;
  const double rounding = storage == Storage::F32 ? 0 : storage == Storage::F16 ? 0x1p-11 : 0x1p-8;
  for (size_t i = 0; i < actual.size(); ++i) {
    if (actual[i] == expected[i] || (std::isnan(actual[i]) && std::isnan(expected[i]))) continue;
    ASSERT_NEAR(actual[i], expected[i], tolerance * largest + rounding * std::abs(expected[i]))
        << "element " << i;
  }
}

void OpsTest::expect_result(const std::function<void(const Options&)>& operation, const Array& out,
                            const Numbers& expected, double tolerance, Judges judges) {
  const std::vector<std::byte> before = out.whole.to_vector<std::byte>();
  operation({});
  expect_near(out, expected, tolerance);
  if (is("cuda")) return;

  out.whole.write(0, before);
  if (is("interp")) setenv("LANEWORK_CHECK_GPU_LAYOUT", "1", 1);  // It gets the kernels that a GPU would.
  operation({.instead = [](const Launch& launch) {
    for (const Finding& finding : launch.kernel.check(launch.workgroups, launch.arguments).findings)
      EXPECT_FALSE(finding.is_error || finding.kind == "uninitialized") << finding.text;
  }});
  unsetenv("LANEWORK_CHECK_GPU_LAYOUT");
  expect_near(out, expected, tolerance);
  if (!is("interp")) return;

  // Lavapipe takes up to a second to compile a kernel, so the other judges get only the first case of a test.
  static const testing::TestInfo* last_test = nullptr;
  const testing::TestInfo* this_test = testing::UnitTest::GetInstance()->current_test_info();
  const bool is_first_case = std::exchange(last_test, this_test) != this_test;
  for (const std::string& judge : is_first_case ? test::present_judges() : std::vector<std::string>{"wgsl"}) {
    if (judges == Judges::OnlyOurs && !test::reads_back(judge)) continue;
    SCOPED_TRACE("exported, on " + judge);
    out.whole.write(0, before);
    try {
      operation({.instead = [&](const Launch& launch) {
        test::dispatch_export(judge, launch.module, launch.options, launch.workgroups, launch.arguments);
      }});
    } catch (const std::runtime_error& error) {
      // The largest tiles pass lavapipe's 32 KiB, so neither outside judge can run them.
      if (judge == "dawn" && std::string_view(error.what()).starts_with("The total use of workgroup storage"))
        return;
      throw;
    }
    expect_near(out, expected, tolerance);
  }
}

void OpsTest::with_each_kind_of_tensor_cores(const std::function<void()>& body) {
  if (is("cpu")) return body();
  for (const char* kind : {"mma", "wgmma"}) {
    SCOPED_TRACE(kind);
    setenv("LANEWORK_TENSOR_CORES", kind, 1);
    body();
  }
  unsetenv("LANEWORK_TENSOR_CORES");
}

void OpsTest::expect_refusal(const std::function<void()>& operation, const std::string& message) {
  try {
    operation();
    ADD_FAILURE() << "expected: " << message;
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), Error::Kind::InvalidCall);
    EXPECT_EQ(error.what(), message);
  }
}

}  // namespace lanework::ops
