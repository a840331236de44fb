// The interp device takes a GPU's variants, so those run, and are checked, on every machine.
#pragma once

#include <functional>
#include <random>
#include <vector>

#include "lanework/ops.h"
#include "support/device_test.h"

namespace lanework::ops {

using Numbers = std::vector<double>;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

uint64_t size_of(const Extents& shape);

/// A tensor between guard words, which are NaNs, and which must still be there when it is read.
class Array {
 public:
  /// The numbers are rounded to the storage.
  Array(const Device& device, const Numbers& numbers, Extents shape, Storage storage = Storage::F32);

  Numbers read() const;

  Buffer whole;
  Tensor tensor;
};

class OpsTest : public test::DeviceTest {
 protected:
  uint64_t between(uint64_t least, uint64_t most) { return least + random_() % (most - least + 1); }
  Numbers normal(uint64_t count, double mean = 0, double deviation = 1);
  Array random(const Extents& shape, Storage storage = Storage::F32, double mean = 0, double deviation = 1) {
    return {device(), normal(size_of(shape), mean, deviation), shape, storage};
  }
  static Array blank(const Extents& shape, Storage storage = Storage::F32) {
    return {device(), Numbers(size_of(shape), kNan), shape, storage};
  }

  /// The result is within `tolerance` of the largest expected number, and of 1, beside the rounding of its
  /// storage.
  static void expect_near(const Array& result, const Numbers& expected, double tolerance);
  /// Other platforms may reassociate sums, and so cannot judge a result that depends on their order.
  enum class Judges : uint8_t { All, OnlyOurs };
  /// The operation gives that when it runs, under the checker, which finds nothing, and once exported.
  static void expect_result(const std::function<void(const Options&)>& operation, const Array& out,
                            const Numbers& expected, double tolerance, Judges judges = Judges::All);
  /// Runs a test's body for `mma.sync` and for `wgmma`, which the checker emulates on interp. The cpu runs it
  /// once.
  static void with_each_kind_of_tensor_cores(const std::function<void()>& body);
  static void expect_refusal(const std::function<void()>& operation, const std::string& message);

 private:
  std::mt19937_64 random_{7};
};

}  // namespace lanework::ops
