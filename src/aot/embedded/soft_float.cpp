// The functions that LLVM calls where an x86 processor lacks an instruction. They would otherwise come from
// libgcc and the math library. Like all else but the kernel's function, they are local to the object.
#include <stdint.h>

namespace lanework::aot {
namespace {

using Wide = unsigned __int128;

constexpr uint64_t kSign = uint64_t{1} << 63;
constexpr uint64_t kHiddenBit = uint64_t{1} << 52;
constexpr uint64_t kInfinity = uint64_t{0x7FF} << 52;

/// A finite number that is not zero, as `significand * 2^exponent`.
struct Exact {
  Wide significand;
  int exponent;

  static Exact of(double number) {
    const uint64_t bits = __builtin_bit_cast(uint64_t, number) & ~kSign;
    const int field = static_cast<int>(bits >> 52);
    return field == 0 ? Exact{bits, -1074} : Exact{bits % kHiddenBit + kHiddenBit, field - 1075};
  }

  int width() const {
    const auto high = static_cast<uint64_t>(significand >> 64);
    return high != 0 ? 128 - __builtin_clzll(high) : 64 - __builtin_clzll(static_cast<uint64_t>(significand));
  }

  /// The significand for another exponent. If bits are lost, the lowest is set.
  Wide scaled_to(int wanted) const {
    const int shift = wanted - exponent;
    if (shift <= 0) return significand << -shift;
    if (shift >= 128) return 1;
    return significand >> shift | Wide{significand << (128 - shift) != 0};
  }

  /// The bits of the nearest float, but for its sign.
  uint64_t rounded(int exponent_bits, int fraction_bits) const {
    const int least = 2 - (1 << (exponent_bits - 1)) - fraction_bits;
    const int normal = exponent + width() - 1 - fraction_bits;
    const int last_place = normal > least ? normal : least;
    const auto extended = static_cast<uint64_t>(scaled_to(last_place - 2));
    const uint64_t nearest = (extended + 1 + (extended >> 2 & 1)) >> 2;
    const Wide bits = (static_cast<Wide>(last_place - least) << fraction_bits) + nearest;
    const uint64_t infinity = ((uint64_t{1} << exponent_bits) - 1) << fraction_bits;
    return bits < infinity ? static_cast<uint64_t>(bits) : infinity;
  }
};

bool is_negative(double number) { return __builtin_signbit(number) != 0; }
bool is_ordinary(double number) { return number != 0 && __builtin_isfinite(number) != 0; }

}  // namespace

extern "C" [[gnu::used]] float __extendhfsf2(_Float16 half) {
  const uint32_t bits = __builtin_bit_cast(uint16_t, half);
  const uint32_t rest = bits & 0x7FFF;
  const uint32_t size = rest < 0x400    ? __builtin_bit_cast(uint32_t, static_cast<float>(rest) * 0x1p-24F)
                        : rest < 0x7C00 ? (rest << 13) + (112 << 23)
                                        : rest << 13 | (rest == 0x7C00 ? 0x7F800000 : 0x7FC00000);
  return __builtin_bit_cast(float, size | (bits ^ rest) << 16);
}

extern "C" [[gnu::used]] _Float16 __truncdfhf2(double number) {
  const auto bits = __builtin_bit_cast(uint64_t, number);
  const uint64_t rest = bits & ~kSign;
  const uint64_t size = rest > kInfinity ? 0x7E00 | (rest >> 42 & 0x3FF)
                        : rest == 0      ? 0
                                         : Exact::of(number).rounded(5, 10);
  return __builtin_bit_cast(_Float16, static_cast<uint16_t>(size | (bits & kSign) >> 48));
}

extern "C" [[gnu::used]] _Float16 __truncsfhf2(float number) { return __truncdfhf2(number); }

// LLVM calls these for f16.
extern "C" [[gnu::used]] float fminf(float a, float b) noexcept {
  return a < b || __builtin_isnan(b) != 0 ? a : b;
}
extern "C" [[gnu::used]] float fmaxf(float a, float b) noexcept {
  return a > b || __builtin_isnan(b) != 0 ? a : b;
}

extern "C" [[gnu::used]] double fma(double a, double b, double c) noexcept {
  if (!is_ordinary(a) || !is_ordinary(b)) return a * b + c;
  if (__builtin_isfinite(c) == 0) return c + c;
  if (c == 0) return a * b;
  const Exact left = Exact::of(a);
  const Exact right = Exact::of(b);
  const Exact product{left.significand * right.significand, left.exponent + right.exponent};
  const Exact addend = Exact::of(c);
  // Bits are lost only from a term that is too small to cancel the other.
  const int tops[] = {product.exponent + product.width(), addend.exponent + addend.width()};
  const int exponent = (tops[0] > tops[1] ? tops[0] : tops[1]) - 126;
  const auto term = [&](const Exact& size, bool negative) {
    return (negative ? -1 : 1) * static_cast<__int128>(size.scaled_to(exponent));
  };
  const __int128 sum = term(product, is_negative(a) != is_negative(b)) + term(addend, is_negative(c));
  if (sum == 0) return 0;
  const uint64_t size = Exact{static_cast<Wide>(sum < 0 ? -sum : sum), exponent}.rounded(11, 52);
  return __builtin_bit_cast(double, size | (sum < 0 ? kSign : 0));
}

}  // namespace lanework::aot
