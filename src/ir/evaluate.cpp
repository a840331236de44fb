#include "ir/evaluate.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <tuple>
#include <type_traits>
#include <utility>

#include "base/error.h"

namespace lanework::ir {
namespace {

template <size_t kBytes, typename... Types>
using OfSize = std::tuple_element_t<std::countr_zero(kBytes), std::tuple<Types...>>;

/// The C++ type used to compute on a scalar. Narrow floats use float, because double rounding does not change
/// their results for + - * /.
template <Scalar S>
using Native =
    std::conditional_t<is_float(S), OfSize<size_of(S), float, float, float, double>,
                       std::conditional_t<is_signed(S), OfSize<size_of(S), int8_t, int16_t, int32_t, int64_t>,
                                          OfSize<size_of(S), uint8_t, uint16_t, uint32_t, uint64_t>>>;

template <Scalar S>
Native<S> decode(Bits bits) {
  if constexpr (!is_float(S))
    return static_cast<Native<S>>(bits);
  else if constexpr (bits_in(S) == 64)
    return std::bit_cast<double>(bits);
  else
    return to_float(S, bits);
}

template <Scalar S, typename Number>
Bits encode(Number number) {
  if constexpr (S == Scalar::Bool)
    return number != Number{};
  else if constexpr (!is_float(S))
    return static_cast<Bits>(number) & all_ones(S);
  else if constexpr (bits_in(S) == 64)
    return std::bit_cast<Bits>(static_cast<double>(number));
  else if constexpr (S == Scalar::F32)
    return std::bit_cast<uint32_t>(static_cast<float>(number));
  else
    return bits_of(S, static_cast<double>(number));
}

constexpr SaturationBounds bounds_of(Scalar from, Scalar to) {
  const Integer highest = highest_integer(to);
  const Integer lost = bits_in(to) < 32 ? 0 : highest >> (fraction_bits(from) + 1);
  return {std::max(static_cast<double>(lowest_integer(to)), -largest_float(from)),
          std::min(static_cast<double>(highest - lost), largest_float(from))};
}

template <Scalar From, Scalar To>
Bits convert(Bits bits, Bits /*b*/, Bits /*c*/) {
  const Native<From> value = decode<From>(bits);
  if constexpr (is_float(From) && is_integer(To)) {
    constexpr SaturationBounds kBounds = bounds_of(From, To);
    return std::isnan(value)
               ? 0
               : encode<To>(static_cast<Native<To>>(std::clamp<double>(value, kBounds.low, kBounds.high)));
  } else {
    return encode<To>(value);
  }
}

template <typename Byte>
uint32_t packed_dot(Bits a, Bits b) {
  int32_t sum = 0;
  for (int shift = 0; shift < 32; shift += 8)
    sum += static_cast<Byte>(a >> shift) * static_cast<Byte>(b >> shift);
  return sum;
}

Bits reverse_bits(Bits bits, uint32_t width) {
  Bits reversed = 0;
  for (uint32_t i = 0; i < width; ++i) reversed |= (bits >> i & 1) << (width - 1 - i);
  return reversed;
}

template <Op op, Scalar S>
Bits on_integers(Bits a, Bits b) {
  using T = Native<S>;
  using Unsigned = std::make_unsigned_t<T>;
  const T x = decode<S>(a);
  const T y = decode<S>(b);
  const Bits count = b % bits_in(S);
  const bool undividable =
      y == 0 || (std::is_signed_v<T> && x == std::numeric_limits<T>::min() && y == T(-1));
  switch (op) {
    case Op::Add: return encode<S>(a + b);
    case Op::Sub: return encode<S>(a - b);
    case Op::Mul: return encode<S>(a * b);
    case Op::Div: return undividable ? a : encode<S>(x / y);
    case Op::Rem: return undividable ? 0 : encode<S>(x % y);
    case Op::Neg: return encode<S>(0 - a);
    case Op::Not: return encode<S>(~a);
    case Op::Shl: return encode<S>(a << count);
    case Op::Shr: return encode<S>(x >> count);
    case Op::Min: return x < y ? a : b;
    case Op::Max: return x < y ? b : a;
    case Op::Abs: return x > 0 || !std::is_signed_v<T> ? a : encode<S>(0 - a);
    case Op::CountOneBits: return std::popcount(a);
    case Op::CountLeadingZeros: return std::countl_zero(static_cast<Unsigned>(a));
    case Op::CountTrailingZeros: return std::countr_zero(static_cast<Unsigned>(a));
    case Op::AssumeRange: return std::min<Bits>(a, kLargestAssumed);
    case Op::ReverseBits: return reverse_bits(a, bits_in(S));
    case Op::Dot4I8Packed: return packed_dot<int8_t>(a, b);
    case Op::Dot2Bf16: {
      const auto product = [&](int shift) {
        return decode<Scalar::F32>(a >> shift << 16 & UINT32_MAX) *
               decode<Scalar::F32>(b >> shift << 16 & UINT32_MAX);
      };
      return encode<Scalar::F32>(product(16) + product(0));
    }
    case Op::Dot4U8Packed: return packed_dot<uint8_t>(a, b);
    default: internal_error("not a primitive on integers");
  }
}

/// Evaluates a transcendental in double precision, so that the result is almost always correctly rounded in
/// any narrower type.
template <Op op>
double inexact(double x, double y) {
  switch (op) {
    case Op::InverseSqrt: return 1 / std::sqrt(x);
    case Op::Exp: return std::exp(x);
    case Op::Exp2: return std::exp2(x);
    case Op::Log: return std::log(x);
    case Op::Log2: return std::log2(x);
    case Op::Pow: return std::pow(x, y);
    case Op::Sin: return std::sin(x);
    case Op::Cos: return std::cos(x);
    case Op::Tan: return std::tan(x);
    case Op::Asin: return std::asin(x);
    case Op::Acos: return std::acos(x);
    case Op::Atan: return std::atan(x);
    case Op::Atan2: return std::atan2(x, y);
    case Op::Sinh: return std::sinh(x);
    case Op::Cosh: return std::cosh(x);
    case Op::Tanh: return std::tanh(x);
    case Op::Asinh: return std::asinh(x);
    case Op::Acosh: return std::acosh(x);
    case Op::Atanh: return std::atanh(x);
    default: internal_error("not a primitive on floats");
  }
}

template <Op op, Scalar S>
Bits on_floats(Bits a, Bits b, Bits c) {
  constexpr Bits kSign = sign_bit(S);
  constexpr Scalar kExponent = is_abstract(S) ? Scalar::AbstractInt : Scalar::I32;
  const Native<S> x = decode<S>(a);
  const Native<S> y = decode<S>(b);
  int exponent = 0;
  switch (op) {
    case Op::Add: return encode<S>(x + y);
    case Op::Sub:
    case Op::SubUnfused: return encode<S>(x - y);
    case Op::Mul: return encode<S>(x * y);
    case Op::Div: return encode<S>(x / y);
    case Op::Neg: return a ^ kSign;
    case Op::Abs: return a & ~kSign;
    case Op::Min: return x < y || std::isnan(y) ? a : b;
    case Op::Max: return x > y || std::isnan(y) ? a : b;
    case Op::Floor: return encode<S>(std::floor(x));
    case Op::Ceil: return encode<S>(std::ceil(x));
    case Op::Trunc: return encode<S>(std::trunc(x));
    case Op::Round: return encode<S>(std::nearbyint(x));
    case Op::Sqrt: return encode<S>(std::sqrt(x));
    case Op::Fma: return encode<S>(std::fma(x, y, decode<S>(c)));
    case Op::Ldexp:
      return encode<S>(
          std::ldexp(x, static_cast<int>(std::clamp<int64_t>(decode<kExponent>(b), -9999, 9999))));
    case Op::FrexpFraction: return encode<S>(std::frexp(x, &exponent));
    case Op::FrexpExponent:
      if (std::isfinite(x)) std::frexp(x, &exponent);
      return encode<kExponent>(exponent);
    default: return encode<S>(inexact<op>(x, y));
  }
}

template <Op op, Scalar S>
Bits primitive(Bits a, Bits b, Bits c) {
  if constexpr (op == Op::Select)
    return c != 0 ? b : a;
  else if constexpr (op == Op::And)
    return a & b;
  else if constexpr (op == Op::Or)
    return a | b;
  else if constexpr (op == Op::Xor)
    return a ^ b;
  else if constexpr (op == Op::Eq)
    return decode<S>(a) == decode<S>(b);
  else if constexpr (op == Op::Ne)
    return decode<S>(a) != decode<S>(b);
  else if constexpr (op == Op::Lt)
    return decode<S>(a) < decode<S>(b);
  else if constexpr (op == Op::Le)
    return decode<S>(a) <= decode<S>(b);
  else if constexpr (S == Scalar::Bool)
    return a ^ 1;  // Only Not is left.
  else if constexpr (is_float(S))
    return on_floats<op, S>(a, b, c);
  else
    return on_integers<op, S>(a, b);
}

Bits same_bits(Bits a, Bits /*b*/, Bits /*c*/) { return a; }

using ScalarFunction = Bits (*)(Bits, Bits, Bits);

/// One primitive at one type, as a scalar function and as a loop over arrays.
struct Implementation {
  ScalarFunction one = nullptr;
  ColumnFunction many = nullptr;
};

/// Which of a primitive's operands and result are 64 bits wide.
struct Widths {
  bool a = false;
  bool b = false;
  bool c = false;
  bool result = false;
};

constexpr Widths widths_of(Op op, Scalar operand) {
  const bool is_wide = bits_in(operand) == 64;
  return {is_wide, is_wide && op != Op::Shl && op != Op::Shr && op != Op::Ldexp, is_wide && op == Op::Fma,
          is_wide && !is_comparison(op) && op != Op::FrexpExponent};
}

template <ScalarFunction kOne, Widths kWide>
[[gnu::flatten]] void for_columns(uint32_t* out, const uint32_t* a, const uint32_t* b, const uint32_t* c,
                                  size_t count, size_t pitch) {
  for (size_t i = 0; i < count; ++i) {
    const auto at = [&](const uint32_t* column, bool is_wide) {
      return column[i] | (is_wide ? Bits{column[i + pitch]} << 32 : 0);
    };
    const Bits result = kOne(at(a, kWide.a), at(b, kWide.b), at(c, kWide.c));
    out[i] = static_cast<uint32_t>(result);
    if (kWide.result) out[i + pitch] = static_cast<uint32_t>(result >> 32);
  }
}

template <ScalarFunction kOne, Widths kWide>
Implementation implement() {
  return {kOne, for_columns<kOne, kWide>};
}

#ifdef __x86_64__
/// The base instruction set has no fused multiply-add, so without this each one is a call into libm.
[[gnu::target("fma")]] void fused_columns(uint32_t* out, const uint32_t* a, const uint32_t* b,
                                          const uint32_t* c, size_t count, size_t /*pitch*/) {
  const auto number = [](uint32_t bits) { return std::bit_cast<float>(bits); };
  for (size_t i = 0; i < count; ++i) {
    out[i] = std::bit_cast<uint32_t>(__builtin_fmaf(number(a[i]), number(b[i]), number(c[i])));
  }
}
#endif

/// Calls `make` with the type as a compile-time constant.
template <typename Make>
Implementation for_type(Scalar scalar, Make make) {
  return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    Implementation found;
    (void)(... || (scalar == Scalar{kIndex} && (found = make.template operator()<Scalar{kIndex}>(), true)));
    return found;
  }(std::make_index_sequence<kScalars.size()>());
}

template <Op op, unsigned kTraits, ScalarSet kDomain>
Implementation find_in_row(Scalar operand, Scalar result) {
  if constexpr ((kTraits & kPrimitive) != kPrimitive) {
    return {};
  } else if constexpr (op == Op::Bitcast) {
    return bits_in(operand) == 64 ? implement<same_bits, Widths{.a = true, .result = true}>()
                                  : implement<same_bits, Widths{}>();
  } else if constexpr (op == Op::Convert) {
    return for_type(operand, [&]<Scalar From>() {
      return for_type(result, []<Scalar To>() -> Implementation {
        if constexpr (converts_directly(From, To))
          return implement<convert<From, To>,
                           Widths{.a = bits_in(From) == 64, .result = bits_in(To) == 64}>();
        return {};
      });
    });
  } else {
    return for_type(operand, []<Scalar S>() -> Implementation {
      if constexpr (kDomain == kNone ? S == Scalar::U32 : contains(kDomain, S))
        return implement<primitive<op, S>, widths_of(op, S)>();
      return {};
    });
  }
}

Implementation find(Op op, Scalar operand, Scalar result) {
  static constexpr std::array kRows{
#define OP(name, spelling, traits, domain, signatures) &find_in_row<Op::name, (traits), (domain)>,
#include "ir/op.def"
#undef OP
  };
  const Implementation found = kRows[static_cast<size_t>(op)](operand, result);
  ensure(found.one != nullptr, "no such primitive");
  return found;
}

}  // namespace

Bits evaluate(Op op, Scalar operand, Scalar result, std::span<const Bits> operands) {
  const auto at = [&](size_t i) { return i < operands.size() ? operands[i] : 0; };
  return find(op, operand, result).one(at(0), at(1), at(2));
}

ColumnFunction column_function(Op op, Scalar operand, Scalar result) {
#ifdef __x86_64__
  if (op == Op::Fma && operand == Scalar::F32 && __builtin_cpu_supports("fma")) return fused_columns;
#endif
  return find(op, operand, result).many;
}

Bits identity_of(Op combiner, Scalar scalar) {
  if (combiner == Op::Mul) return bits_of(scalar, 1);
  if (is_float(scalar)) return combiner == Op::Add ? sign_bit(scalar) : quiet_nan_bits(scalar);
  if (combiner == Op::And) return all_ones(scalar);
  return wrap_to(scalar, combiner == Op::Min   ? highest_integer(scalar)
                         : combiner == Op::Max ? lowest_integer(scalar)
                                               : 0);
}

SaturationBounds saturation_bounds(Scalar from, Scalar to) { return bounds_of(from, to); }

}  // namespace lanework::ir
