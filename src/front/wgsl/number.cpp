#include "front/wgsl/number.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/fault.h"
#include "ir/constant_eval.h"

namespace lanework::wgsl {
namespace {

/// The lexical parts of a numeric literal.
struct Parts {
  bool hex = false;
  bool point = false;
  std::string_view whole;
  std::string_view fraction;
  std::string_view exponent;  ///< With its sign.
  char suffix = 0;
  size_t length = 0;

  bool is_float() const { return point || !exponent.empty() || suffix == 'f' || suffix == 'h'; }
};

constexpr std::string_view kDecimal = "0123456789";
constexpr std::string_view kHex = "0123456789abcdefABCDEF";

Parts take_apart(std::string_view text) {
  const auto is_at = [&](size_t at, std::string_view set) {
    return at < text.size() && set.find(text[at]) != std::string_view::npos;
  };
  const auto run = [&](size_t at, std::string_view set) {
    return text.substr(at, std::min(text.find_first_not_of(set, at), text.size()) - at);
  };

  Parts parts;
  parts.hex = is_at(0, "0") && is_at(1, "xX") && (is_at(2, kHex) || (is_at(2, ".") && is_at(3, kHex)));
  size_t at = parts.hex ? 2 : 0;
  parts.whole = run(at, parts.hex ? kHex : kDecimal);
  at += parts.whole.size();
  if (is_at(at, ".")) {
    parts.point = true;
    parts.fraction = run(++at, parts.hex ? kHex : kDecimal);
    at += parts.fraction.size();
  }
  const size_t sign = is_at(at + 1, "+-") ? 1 : 0;
  if (is_at(at, parts.hex ? "pP" : "eE") && is_at(at + 1 + sign, kDecimal)) {
    parts.exponent = text.substr(at + 1, sign + run(at + 1 + sign, kDecimal).size());
    at += 1 + parts.exponent.size();
  }
  const bool float_suffix = is_at(at, "fh") && (!parts.hex || !parts.exponent.empty());
  if (float_suffix || (is_at(at, "iu") && !parts.is_float())) parts.suffix = text[at++];
  parts.length = at;
  return parts;
}

Scalar scalar_of(const Parts& parts) {
  switch (parts.suffix) {
    case 'i': return Scalar::I32;
    case 'u': return Scalar::U32;
    case 'f': return Scalar::F32;
    case 'h': return Scalar::F16;
    default: return parts.is_float() ? Scalar::AbstractFloat : Scalar::AbstractInt;
  }
}

/// Returns the exponent, saturated at a magnitude that no literal has enough digits to offset.
int exponent_of(const Parts& parts) {
  int magnitude = 0;
  for (const char c : parts.exponent) {
    if (c >= '0') magnitude = std::min(magnitude * 10 + (c - '0'), 100'000'000);
  }
  return parts.exponent.starts_with('-') ? -magnitude : magnitude;
}

struct Real {
  double value = 0;
  bool exact = true;
};

Real hex_float(const Parts& parts) {
  uint64_t significand = 0;
  int exponent = exponent_of(parts) - 4 * static_cast<int>(parts.fraction.size());
  for (const std::string_view digits : {parts.whole, parts.fraction}) {
    for (const char c : digits) {
      const uint64_t digit = c <= '9' ? c - '0' : (c | 0x20) - 'a' + 10;
      if (significand >> 60 == 0) {
        significand = significand << 4 | digit;
      } else {
        significand |= digit != 0;  // A sticky bit, far below those that a double keeps.
        exponent += 4;
      }
    }
  }
  if (significand == 0) return {};
  const double value = std::ldexp(static_cast<double>(significand), exponent);
  const int bits = 64 - std::countl_zero(significand) - std::countr_zero(significand);
  return {value, value != 0 && bits <= std::numeric_limits<double>::digits};
}

double decimal_float(std::string_view literal, const Parts& parts) {
  double value = 0;
  if (std::from_chars(literal.data(), literal.data() + literal.size(), value).ec == std::errc()) return value;
  // The value is out of range. The position of the first non-zero digit tells overflow from underflow.
  const size_t first = parts.whole.find_first_not_of('0');
  const int place = first != std::string_view::npos
                        ? static_cast<int>(parts.whole.size() - first)
                        : -static_cast<int>(parts.fraction.find_first_not_of('0'));
  return place + exponent_of(parts) > 0 ? std::numeric_limits<double>::infinity() : 0;
}

Fault too_large(std::string_view literal, Scalar scalar, Span span) {
  return {span, "{} is too large for '{}'", literal, name_of(scalar)};
}

}  // namespace

size_t number_length(std::string_view text) { return take_apart(text).length; }

ir::Constant number_value(std::string_view literal, Span span) {
  const Parts parts = take_apart(literal);
  const Scalar scalar = scalar_of(parts);
  if (!parts.hex && !parts.point && parts.exponent.empty() && parts.whole.size() > 1 &&
      parts.whole[0] == '0') {
    throw Fault(span, "a whole number cannot start with 0").note("WGSL has no octal numbers");
  }
  if (!parts.is_float()) {
    int64_t value = 0;
    const char* digits = parts.whole.data();
    const auto parsed = std::from_chars(digits, digits + parts.whole.size(), value, parts.hex ? 16 : 10);
    if (parsed.ec != std::errc() || !holds(scalar, value)) throw too_large(literal, scalar, span);
    return {scalar, static_cast<Bits>(value)};
  }
  const Real real = parts.hex ? hex_float(parts) : Real{decimal_float(literal, parts)};
  if (real.value > largest_float(scalar)) throw too_large(literal, scalar, span);
  const Bits bits = bits_of(scalar, real.value);
  if (parts.hex && parts.suffix != 0 && (!real.exact || to_double(scalar, bits) != real.value)) {
    throw Fault(span, "'{}' cannot hold {} exactly", name_of(scalar), literal);
  }
  return {scalar, bits};
}

}  // namespace lanework::wgsl
