#include "base/half.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace lanework {
namespace {

constexpr uint16_t kSign = 0x8000;
constexpr uint16_t kInfinity = 0x7C00;
constexpr uint16_t kQuietNan = 0x7E00;
constexpr int kFractionBits = 10;
constexpr int kLeastExponent = -14;

}  // namespace

float half_to_float(uint16_t bits) {
  const uint32_t magnitude = bits & ~kSign;
  const uint32_t sign = uint32_t{bits} >> 15 << 31;
  if (magnitude >= kInfinity) return std::bit_cast<float>(sign | 0x7F800000 | magnitude << 13);
  // Moved into place, the exponent is short of its bias by 112, for subnormal numbers too.
  return std::bit_cast<float>(sign | magnitude << 13) * 0x1p112f;
}

uint16_t to_half(double value) {
  const uint16_t sign = std::signbit(value) ? kSign : 0;
  const double magnitude = std::abs(value);
  if (std::isnan(value)) return sign | kQuietNan;
  if (magnitude >= 0x1p16) return sign | kInfinity;
  // The leading 1 of the rounded significand carries into the exponent field, as far as infinity.
  const int exponent = magnitude == 0 ? kLeastExponent : std::max(std::ilogb(magnitude), kLeastExponent);
  const auto significand = static_cast<int>(std::nearbyint(std::ldexp(magnitude, kFractionBits - exponent)));
  return sign | (((exponent - kLeastExponent) << kFractionBits) + significand);
}

}  // namespace lanework
