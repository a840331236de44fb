// What differs between architectures. It is compiled for each of them, so it can include no header of the
// host's.
#pragma once

#include <stdint.h>

namespace lanework::cpu {

/// A set of the extensions below.
using Features = uint32_t;

namespace feature {
enum : Features {
  kSse42 = 1 << 0,
  kPopcnt = 1 << 1,
  kLzcnt = 1 << 2,
  kBmi = 1 << 3,
  kBmi2 = 1 << 4,
  kAvx = 1 << 5,
  kAvx2 = 1 << 6,
  kFma = 1 << 7,
  kF16c = 1 << 8,
  kAvxVnni = 1 << 9,
  kAvx512F = 1 << 10,
  kAvx512Vl = 1 << 11,
  kAvx512Cd = 1 << 12,
  kAvx512Bw = 1 << 13,
  kAvx512Vnni = 1 << 14,
  kAvx512Vpopcntdq = 1 << 15,
  kAvx512Bf16 = 1 << 16,

  kNeon = 1 << 24,
  kLse = 1 << 25,
  kFp16 = 1 << 26,
  kDotProduct = 1 << 27,
};
}  // namespace feature

/// The extensions that this processor has and the operating system supports.
Features processor_features();

/// Sets IEEE 754's default rounding and subnormals for its lifetime, whatever the calling program has set.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint();
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  ~DefaultFloatingPoint();

 private:
  uint64_t control_ = 0;
  [[maybe_unused]] uint64_t status_ = 0;
};

}  // namespace lanework::cpu
