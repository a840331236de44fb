#include "base/half.h"

#include <gtest/gtest.h>

#include <cmath>

namespace lanework {
namespace {

constexpr uint16_t kInfinity = 0x7C00;

TEST(Half, KnownValues) {
  EXPECT_EQ(half_to_float(0x3C00), 1);
  EXPECT_EQ(half_to_float(0xC000), -2);
  EXPECT_EQ(half_to_float(0x0001), 0x1p-24);
  EXPECT_EQ(half_to_float(0x7BFF), kLargestHalf);
  EXPECT_EQ(half_to_float(kInfinity), INFINITY);
  EXPECT_TRUE(std::isnan(half_to_float(to_half(NAN))));
  EXPECT_EQ(to_half(-0.0), 0x8000);
  EXPECT_EQ(to_half(65519.99), 0x7BFF);
  EXPECT_EQ(to_half(65520), kInfinity);
}

TEST(Half, RoundsToNearestWithTiesToEven) {
  for (uint16_t bits = 0; bits + 1 < kInfinity; ++bits) {
    const double middle = (double{half_to_float(bits)} + half_to_float(bits + 1)) / 2;
    ASSERT_EQ(to_half(half_to_float(bits)), bits);
    ASSERT_EQ(to_half(std::nextafter(middle, 0)), bits);
    ASSERT_EQ(to_half(middle), bits + bits % 2);
    ASSERT_EQ(to_half(std::nextafter(middle, INFINITY)), bits + 1);
  }
}

}  // namespace
}  // namespace lanework
