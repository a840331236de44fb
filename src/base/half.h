#pragma once

#include <cstdint>

namespace lanework {

/// The value of an IEEE 754 binary16 number.
float half_to_float(uint16_t bits);

/// The nearest binary16 number, ties to even. It takes a double so that nothing is rounded twice.
uint16_t to_half(double value);

constexpr double kLargestHalf = 65504.0;

}  // namespace lanework
