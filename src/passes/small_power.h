// A small whole power is a product, which is exact wherever the result can be, as a logarithm is not.
#pragma once

#include <cmath>
#include <cstdint>

namespace lanework::passes {

inline bool is_small_power(double exponent) {
  return exponent >= 0 && exponent <= 16 && exponent == std::trunc(exponent);
}

/// The power is at least 1.
template <typename T, typename Multiply>
T power_by_squaring(T base, uint32_t power, Multiply multiply) {
  if (power == 1) return base;
  const T root = power_by_squaring(base, power / 2, multiply);
  const T square = multiply(root, root);
  return power % 2 == 0 ? square : multiply(square, base);
}

}  // namespace lanework::passes
