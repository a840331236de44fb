#include "base/scalar.h"

#include <gtest/gtest.h>

#include <cmath>

namespace lanework {
namespace {

using enum ScalarType;

TEST(Scalar, FloatsHaveTheirStandardsValues) {
  EXPECT_EQ(to_double(F16, 0x3C00), 1);
  EXPECT_EQ(to_double(F16, 0xC000), -2);
  EXPECT_EQ(to_double(F16, 1), 0x1p-24);
  EXPECT_EQ(to_double(F16, 0x7C00), INFINITY);
  EXPECT_EQ(largest_float(F16), 65504);
  EXPECT_EQ(to_double(BF16, 0x3FC0), 1.5);
  EXPECT_EQ(to_double(BF16, 1), 0x1p-133);
  EXPECT_EQ(largest_float(BF16), 0x1.fep127);
  EXPECT_EQ(to_double(E4M3, 1), 0x1p-9);
  EXPECT_EQ(to_double(E4M3, 0x78), 256);
  EXPECT_EQ(largest_float(E4M3), 448);
  EXPECT_TRUE(std::isnan(to_double(E4M3, 0x7F)));
  EXPECT_EQ(to_double(E5M2, 1), 0x1p-16);
  EXPECT_EQ(to_double(E5M2, 0xFC), -INFINITY);
  EXPECT_EQ(largest_float(E5M2), 57344);
  EXPECT_EQ(largest_float(F32), std::numeric_limits<float>::max());
  EXPECT_EQ(largest_float(F64), std::numeric_limits<double>::max());
}

TEST(Scalar, NarrowFloatsRoundToNearestWithTiesToEven) {
  for (const Scalar type : {F16, BF16, E4M3, E5M2}) {
    for (Bits bits = 0; bits < largest_finite_bits(type); ++bits) {
      const double middle = (to_double(type, bits) + to_double(type, bits + 1)) / 2;
      ASSERT_EQ(bits_of(type, to_double(type, bits)), bits);
      ASSERT_EQ(bits_of(type, std::nextafter(middle, 0)), bits);
      ASSERT_EQ(bits_of(type, middle), bits + bits % 2);
      ASSERT_EQ(bits_of(type, -std::nextafter(middle, INFINITY)), sign_bit(type) + bits + 1);
    }
    EXPECT_TRUE(std::isnan(to_double(type, bits_of(type, NAN))));
  }
}

TEST(Scalar, OnlyAnEightBitFloatSaturates) {
  EXPECT_EQ(to_double(F16, bits_of(F16, 65519.99)), 65504);
  EXPECT_EQ(to_double(F16, bits_of(F16, 65520)), INFINITY);
  EXPECT_EQ(to_double(BF16, bits_of(BF16, -1e300)), -INFINITY);
  EXPECT_EQ(to_double(E4M3, bits_of(E4M3, 1e6)), 448);
  EXPECT_EQ(to_double(E5M2, bits_of(E5M2, -INFINITY)), -57344);
}

TEST(Scalar, ANumberFitsIfNothingButRoundingChangesIt) {
  EXPECT_TRUE(fits(F16, 65519.99));
  EXPECT_FALSE(fits(F16, 65520));
  EXPECT_FALSE(fits(F32, 0x1.ffffffp127));
  EXPECT_FALSE(fits(E4M3, 480));
  EXPECT_TRUE(fits(I8, -128));
  EXPECT_FALSE(fits(U8, 256));
  EXPECT_FALSE(fits(I32, 0.5));
  EXPECT_TRUE(fits(I64, -0x1p63));
  EXPECT_FALSE(fits(U64, 0x1p64));
  EXPECT_FALSE(fits(Bool, 2));
}

TEST(Scalar, IntegersKeepAllTheirDigits) {
  EXPECT_EQ(digits_of(U64, ~Bits{0}), "18446744073709551615");
  EXPECT_EQ(digits_of(I64, sign_bit(I64)), "-9223372036854775808");
  EXPECT_EQ(digits_of(I8, 0x80), "-128");
  EXPECT_EQ(bits_of(I16, -2), 0xFFFE);
}

}  // namespace
}  // namespace lanework
