#include "back/text/literals.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <cmath>
#include <limits>

#include "base/error.h"

namespace lanework::text {
namespace {

constexpr size_t kTableWidth = 100;

/// Returns the shortest digits that round-trip this f32 when parsed as a double and then narrowed, as an
/// unsuffixed literal is.
std::string digits_of(float number) {
  const std::string digits = fmt::format("{}", number);
  double read = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), read);
  const bool comes_back =
      std::abs(read) <= std::numeric_limits<float>::max() && static_cast<float>(read) == number;
  return comes_back ? digits : fmt::format("{}", double{number});
}

std::string with_point(const std::string& digits) {
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

}  // namespace

std::string literal(Scalar scalar, Bits bits) {
  switch (scalar) {
    case Scalar::Bool: return bits != 0 ? "true" : "false";
    case Scalar::I32:
    case Scalar::I64: return digits_of(scalar, bits);
    // A large number that is not round is most likely a bit pattern, so print it in hex.
    case Scalar::U32:
    case Scalar::U64:
      return bits > 0xFFFF && bits % 100 != 0 ? fmt::format("{:#x}u", bits) : fmt::format("{}u", bits);
    case Scalar::F64: return with_point(digits_of(scalar, bits));
    case Scalar::F32: return with_point(digits_of(static_cast<float>(to_double(scalar, bits))));
    // Print the exact value, since a compiler may round an inexact literal either way.
    case Scalar::F16: return with_point(fmt::format("{}", to_double(scalar, bits))) + "h";
    default: internal_error("a constant that no language has");
  }
}

std::string in_rows(const std::vector<std::string>& parts) {
  std::vector<std::string> rows(1);
  for (const std::string& part : parts) {
    if (!rows.back().empty() && rows.back().size() + part.size() > kTableWidth) rows.emplace_back();
    rows.back() += (rows.back().empty() ? "" : ", ") + part;
  }
  return rows.size() == 1 ? rows[0] : fmt::format("\n  {},\n", fmt::join(rows, ",\n  "));
}

}  // namespace lanework::text
