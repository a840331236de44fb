// A power with a small integer exponent is computed by multiplication. Unlike exp and log, that is exact
// whenever the result is representable.
#pragma once

#include <cmath>
#include <cstdint>

namespace lanework::passes {

inline bool is_small_power(double exponent) {
  return exponent >= 0 && exponent <= 16 && exponent == std::trunc(exponent);
}

/// `power` must be at least 1.
template <typename T, typename Multiply>
T power_by_squaring(T base, uint32_t power, Multiply multiply) {
  if (power == 1) return base;
  const T root = power_by_squaring(base, power / 2, multiply);
  const T square = multiply(root, root);
  return power % 2 == 0 ? square : multiply(square, base);
}

}  // namespace lanework::passes
