#include "front/hlsl/number.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <limits>
#include <string>

#include "front/hlsl/predeclared.h"
#include "ir/constant_eval.h"

namespace lanework::hlsl {
namespace {

/// Returns the rest of the literal from `start`, in lower case.
std::string suffix_from(const char* start, std::string_view literal) {
  std::string suffix(start, literal.data() + literal.size());
  for (char& c : suffix) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return suffix;
}

Fault malformed(std::string_view literal, Span span) { return {span, "'{}' is not a valid number", literal}; }

ir::Constant integer(std::string_view literal, bool is_hex, Span span) {
  const bool is_binary = literal.starts_with("0b") || literal.starts_with("0B");
  const int radix = is_hex ? 16 : is_binary ? 2 : literal.starts_with('0') ? 8 : 10;
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(literal.data() + (is_hex || is_binary ? 2 : 0),
                                            literal.data() + literal.size(), value, radix);
  const std::string suffix = suffix_from(end, literal);
  if (error == std::errc::result_out_of_range) throw Fault(span, "{} does not fit in 64 bits", literal);
  if (error != std::errc()) throw malformed(literal, span);
  const auto first_that_holds = [&](std::initializer_list<Scalar> types) {
    return ir::Constant(*std::ranges::find_if(types, [&](Scalar type) { return holds(type, value); }), value);
  };
  if (suffix.empty()) return first_that_holds({Scalar::AbstractInt, Scalar::U64});
  if (suffix == "u" || suffix == "ul" || suffix == "lu") return first_that_holds({Scalar::U32, Scalar::U64});
  if (suffix == "l") return first_that_holds({Scalar::I32, Scalar::U32, Scalar::I64, Scalar::U64});
  if (suffix == "ll") return first_that_holds({Scalar::I64, Scalar::U64});
  if (suffix == "ull" || suffix == "llu") return {Scalar::U64, value};
  if (radix == 8 && (suffix[0] == '8' || suffix[0] == '9'))
    throw malformed(literal, span).note("a whole number that starts with 0 is octal");
  throw malformed(literal, span);
}

ir::Constant real(std::string_view literal, bool is_hex, Span span) {
  constexpr std::string_view kInfinity = "1.#INF";
  double value = std::numeric_limits<double>::infinity();
  std::from_chars_result read{literal.data() + std::min(kInfinity.size(), literal.size()), std::errc()};
  if (!literal.starts_with(kInfinity)) {
    read = std::from_chars(literal.data() + (is_hex ? 2 : 0), literal.data() + literal.size(), value,
                           is_hex ? std::chars_format::hex : std::chars_format::general);
  }
  if (read.ec == std::errc::result_out_of_range)
    throw Fault(span, "{} is out of the range of any float", literal);
  const std::string suffix = suffix_from(read.ptr, literal);
  if (read.ec != std::errc() || (!suffix.empty() && suffix != "f" && suffix != "h" && suffix != "l"))
    throw malformed(literal, span);
  const Scalar scalar = suffix.empty()  ? Scalar::AbstractFloat
                        : suffix == "f" ? Scalar::F32
                        : suffix == "h" ? Scalar::F16
                                        : Scalar::F64;
  return {scalar, bits_of(scalar, value)};
}

}  // namespace

ir::Constant number_value(std::string_view literal, Span span) {
  const bool is_hex = literal.starts_with("0x") || literal.starts_with("0X");
  const bool is_real = literal.find_first_of(is_hex ? ".pP" : ".eEfFhH") != std::string_view::npos;
  return is_real ? real(literal, is_hex, span) : integer(literal, is_hex, span);
}

}  // namespace lanework::hlsl
