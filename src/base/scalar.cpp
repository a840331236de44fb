#include "base/scalar.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace lanework {
namespace {

static_assert(std::ranges::all_of(kScalars, [](const ScalarInfo& row) { return &info(row.scalar) == &row; }),
              "the table is in the order of the enum");

/// The bits of the nearest value of a narrow float, as if its exponent had no upper limit.
Bits round_magnitude(Scalar s, double magnitude) {
  const int least = 1 - exponent_bias(s);
  const int fraction = static_cast<int>(fraction_bits(s));
  const int exponent = magnitude == 0 ? least : std::max(std::ilogb(magnitude), least);
  // The leading 1 of the rounded significand carries into the exponent field.
  const auto significand = static_cast<Bits>(std::nearbyint(std::ldexp(magnitude, fraction - exponent)));
  return (static_cast<Bits>(exponent - least) << fraction) + significand;
}

}  // namespace

Bits bits_of(Scalar s, double number) {
  if (s == Scalar::Bool) return number != 0;
  if (is_integer(s)) return wrap_to(s, static_cast<Integer>(number));
  if (bits_in(s) == 64) return std::bit_cast<Bits>(number);
  if (s == Scalar::F32) return std::bit_cast<uint32_t>(static_cast<float>(number));
  const Bits sign = std::signbit(number) ? sign_bit(s) : 0;
  if (std::isnan(number)) return sign | quiet_nan_bits(s);
  if (std::isinf(number)) return sign | overflow_bits(s);
  return sign | std::min(round_magnitude(s, std::abs(number)), overflow_bits(s));
}

bool fits(Scalar s, double number) {
  if (!std::isfinite(number)) return false;
  if (is_float(s)) return bits_in(s) == 64 || round_magnitude(s, std::abs(number)) <= largest_finite_bits(s);
  return number == std::trunc(number) && std::abs(number) <= 0x1p64 && holds(s, static_cast<Integer>(number));
}

std::string digits_of(Scalar s, Bits bits) {
  if (!is_float(s)) return fmt::format("{}", to_integer(s, bits));
  return bits_in(s) == 64 ? fmt::format("{}", to_double(s, bits)) : fmt::format("{}", to_float(s, bits));
}

}  // namespace lanework
