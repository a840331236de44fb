// The table of scalar types, and helpers for their bit patterns.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "lanework/scalar_type.h"

namespace lanework {

using Scalar = ScalarType;

/// A scalar's bit pattern, zero-extended. A bool is 0 or 1.
using Bits = uint64_t;

/// Holds the value of any integer scalar, and the sum or difference of any two.
__extension__ using Integer = __int128;

struct ScalarInfo {
  enum Kind : uint8_t { kBool, kSigned, kUnsigned, kFloat };

  Scalar scalar;
  std::string_view name;
  Kind kind;
  uint8_t bits;               ///< The width in memory.
  uint8_t fraction_bits = 0;  ///< 0 unless it is a float.
};

inline constexpr auto kScalars = std::to_array<ScalarInfo>({
    {Scalar::Bool, "bool", ScalarInfo::kBool, 32},
    {Scalar::I32, "i32", ScalarInfo::kSigned, 32},
    {Scalar::U32, "u32", ScalarInfo::kUnsigned, 32},
    {Scalar::F32, "f32", ScalarInfo::kFloat, 32, 23},
    {Scalar::F16, "f16", ScalarInfo::kFloat, 16, 10},
    {Scalar::I16, "i16", ScalarInfo::kSigned, 16},
    {Scalar::U16, "u16", ScalarInfo::kUnsigned, 16},
    {Scalar::I8, "i8", ScalarInfo::kSigned, 8},
    {Scalar::U8, "u8", ScalarInfo::kUnsigned, 8},
    {Scalar::I64, "i64", ScalarInfo::kSigned, 64},
    {Scalar::U64, "u64", ScalarInfo::kUnsigned, 64},
    {Scalar::BF16, "bf16", ScalarInfo::kFloat, 16, 7},
    {Scalar::F64, "f64", ScalarInfo::kFloat, 64, 52},
    {Scalar::E4M3, "e4m3", ScalarInfo::kFloat, 8, 3},
    {Scalar::E5M2, "e5m2", ScalarInfo::kFloat, 8, 2},
    {Scalar::AbstractInt, "abstract-int", ScalarInfo::kSigned, 64},
    {Scalar::AbstractFloat, "abstract-float", ScalarInfo::kFloat, 64, 52},
});

constexpr const ScalarInfo& info(Scalar s) { return kScalars[static_cast<size_t>(s)]; }
constexpr std::string_view name_of(Scalar s) { return info(s).name; }
constexpr uint32_t bits_in(Scalar s) { return info(s).bits; }
constexpr uint32_t size_of(Scalar s) { return bits_in(s) / 8; }

constexpr bool is_float(Scalar s) { return info(s).kind == ScalarInfo::kFloat; }
constexpr bool is_signed(Scalar s) { return info(s).kind == ScalarInfo::kSigned; }
constexpr bool is_unsigned(Scalar s) { return info(s).kind == ScalarInfo::kUnsigned; }
constexpr bool is_integer(Scalar s) { return is_signed(s) || is_unsigned(s); }
/// Indices are always i32 or u32, so the address analyses track only these two types.
constexpr bool is_int32(Scalar s) { return s == Scalar::I32 || s == Scalar::U32; }
/// Abstract types exist only during constant evaluation.
constexpr bool is_abstract(Scalar s) { return s >= Scalar::AbstractInt; }

constexpr Scalar integer_of(uint32_t bits, bool has_sign) {
  size_t i = 0;
  while (kScalars[i].bits != bits ||
         kScalars[i].kind != (has_sign ? ScalarInfo::kSigned : ScalarInfo::kUnsigned))
    ++i;
  return kScalars[i].scalar;
}
/// The unsigned integer of the same size.
constexpr Scalar unsigned_of(Scalar s) { return integer_of(bits_in(s), false); }
/// Widens a type of under 32 bits to the 32-bit type of the same kind. Other types are returned unchanged.
constexpr Scalar widened(Scalar s) {
  return bits_in(s) >= 32 ? s : is_float(s) ? Scalar::F32 : integer_of(32, is_signed(s));
}

// Sets of scalar types.

using ScalarSet = uint32_t;

template <typename... Scalars>
constexpr ScalarSet scalar_set(Scalars... scalars) {
  return (... | (ScalarSet{1} << static_cast<int>(scalars)));
}
constexpr bool contains(ScalarSet set, Scalar s) { return (set & scalar_set(s)) != 0; }
/// The set must not be empty.
constexpr Scalar first_of(ScalarSet set) { return static_cast<Scalar>(std::countr_zero(set)); }

/// The concrete types that pass a test.
template <typename Test>
constexpr ScalarSet scalars_where(Test test) {
  ScalarSet set = 0;
  for (const ScalarInfo& row : kScalars)
    set |= test(row.scalar) && !is_abstract(row.scalar) ? scalar_set(row.scalar) : 0;
  return set;
}
constexpr ScalarSet scalars_of_size(uint32_t bytes) {
  return scalars_where([=](Scalar s) { return size_of(s) == bytes; });
}

// Integers.

/// Every bit that a value of the type can have set.
constexpr Bits all_ones(Scalar s) { return s == Scalar::Bool ? 1 : ~Bits{0} >> (64 - bits_in(s)); }
constexpr Bits sign_bit(Scalar s) { return Bits{1} << (bits_in(s) - 1); }

/// An integer's or a bool's value.
constexpr Integer to_integer(Scalar s, Bits bits) {
  return is_signed(s) ? Integer{static_cast<int64_t>((bits ^ sign_bit(s)) - sign_bit(s))} : Integer{bits};
}
/// Wraps a value to the type's range and returns its bits.
constexpr Bits wrap_to(Scalar s, Integer value) { return static_cast<Bits>(value) & all_ones(s); }
constexpr Integer lowest_integer(Scalar s) { return is_signed(s) ? to_integer(s, sign_bit(s)) : 0; }
constexpr Integer highest_integer(Scalar s) { return all_ones(s) >> (is_signed(s) ? 1 : 0); }
constexpr bool holds(Scalar s, Integer value) {
  return value >= lowest_integer(s) && value <= highest_integer(s);
}

// Floats.

constexpr uint32_t fraction_bits(Scalar s) { return info(s).fraction_bits; }
constexpr int exponent_bias(Scalar s) { return (1 << (bits_in(s) - fraction_bits(s) - 2)) - 1; }
/// The bits of the largest finite value. Any magnitude above it is an infinity or a NaN.
constexpr Bits largest_finite_bits(Scalar s) {
  return sign_bit(s) - 1 - (s == Scalar::E4M3 ? 1 : Bits{1} << fraction_bits(s));
}
constexpr Bits quiet_nan_bits(Scalar s) {
  return (largest_finite_bits(s) + 1) | Bits{1} << (fraction_bits(s) - 1);
}
/// Returns the result of overflow: infinity, or the largest finite value for 8-bit floats, which saturate.
constexpr Bits overflow_bits(Scalar s) { return largest_finite_bits(s) + (bits_in(s) == 8 ? 0 : 1); }
constexpr bool is_finite(Scalar s, Bits bits) {
  return !is_float(s) || (bits & ~sign_bit(s)) <= largest_finite_bits(s);
}

/// The value of a float of at most 32 bits.
constexpr float to_float(Scalar s, Bits bits) {
  if (s == Scalar::F32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  const auto sign = static_cast<uint32_t>(bits >> (bits_in(s) - 1) << 31);
  const auto magnitude = static_cast<uint32_t>((bits & ~sign_bit(s)) << (23 - fraction_bits(s)));
  if (!is_finite(s, bits)) return std::bit_cast<float>(sign | 0x7F800000 | magnitude);
  // Multiplying corrects the exponent's bias, for subnormal numbers too.
  return std::bit_cast<float>(sign | magnitude) * std::bit_cast<float>((254 - exponent_bias(s)) << 23);
}

/// A float's value exactly, or an integer's to the nearest double.
constexpr double to_double(Scalar s, Bits bits) {
  if (!is_float(s)) return static_cast<double>(to_integer(s, bits));
  return bits_in(s) == 64 ? std::bit_cast<double>(bits) : to_float(s, bits);
}

constexpr double largest_float(Scalar s) { return to_double(s, largest_finite_bits(s)); }

/// Converts a number to a scalar's bits. A float rounds to nearest, ties to even; an integer wraps.
Bits bits_of(Scalar s, double number);

/// Returns whether a number is finite and representable: without overflow in a float type, and exactly in any
/// other type.
bool fits(Scalar s, double number);

/// Formats a scalar in decimal. A float gets the shortest digits that round-trip through f32 or f64.
std::string digits_of(Scalar s, Bits bits);

}  // namespace lanework
