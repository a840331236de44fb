#include "cli/print.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/wording.h"
#include "cli/buffer_stream.h"
#include "cli/report.h"
#include "host/layout.h"

namespace lanework::cli {
namespace {

/// Formats a scalar as JSON, with the fewest digits that round-trip.
std::string spell(Bits bits, Scalar scalar) {
  if (!is_finite(scalar, bits)) {
    const double number = to_double(scalar, bits);
    return std::isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity";
  }
  // JSON readers would parse "-0" as the integer 0 and lose the sign.
  return is_float(scalar) && bits == sign_bit(scalar) ? "-0.0" : digits_of(scalar, bits);
}

class ValuePrinter {
 public:
  /// Output is truncated after `scalars` scalars.
  ValuePrinter(const Buffer& buffer, const Type& type, uint64_t scalars)
      : reader_(buffer), length_(host::length_in(type, buffer.size())), scalars_left_(scalars) {}

  void print(const Type& type, uint64_t offset = 0) {
    if (type.element) {
      print_parts('[', ']', host::count_of(type, length_),
                  [&](uint64_t i) { print(*type.element, offset + i * type.stride); });
    } else if (host::is_struct(type)) {
      print_parts('{', '}', type.members.size(), [&](uint64_t i) {
        fmt::print("\"{}\": ", type.members[i].name);
        print(*type.members[i].type, offset + type.members[i].offset);
      });
    } else {
      fmt::print("{}", spell(reader_.get(offset, type.scalar), type.scalar));
      --scalars_left_;
    }
  }

 private:
  template <typename PrintPart>
  void print_parts(char open, char close, uint64_t count, PrintPart&& print_part) {
    fmt::print("{}", open);
    for (uint64_t i = 0; i < count; ++i) {
      if (i != 0) fmt::print(", ");
      if (scalars_left_ == 0) {
        fmt::print("...");
        break;
      }
      print_part(i);
    }
    fmt::print("{}", close);
  }

  BufferReader reader_;
  uint64_t length_;
  uint64_t scalars_left_;
};

void print_range(const Buffer& buffer, const Type& type, uint64_t length, ScalarType scalar) {
  const auto is_less = [&](Bits a, Bits b) {
    return is_float(scalar) ? to_double(scalar, a) < to_double(scalar, b)
                            : to_integer(scalar, a) < to_integer(scalar, b);
  };
  Bits least = 0;
  Bits most = 0;
  long double sum = 0;  // Wide enough that a sum of doubles does not overflow.
  uint64_t finite = 0;
  uint64_t nans = 0;
  uint64_t infinite = 0;
  BufferReader reader(buffer);
  host::for_each_scalar(type, length, [&](uint64_t offset, ScalarType) {
    const Bits bits = reader.get(offset, scalar);
    const double number = to_double(scalar, bits);
    ++(std::isfinite(number) ? finite : std::isnan(number) ? nans : infinite);
    if (!std::isfinite(number)) return;
    if (finite == 1 || is_less(bits, least)) least = bits;
    if (finite == 1 || is_less(most, bits)) most = bits;
    sum += number;
  });
  std::string line;
  if (finite != 0) {
    line =
        fmt::format(", min {}, max {}, mean {:.6g}", spell(least, scalar), spell(most, scalar), sum / finite);
  }
  if (nans != 0) line += fmt::format(", {} NaN", nans);
  if (infinite != 0) line += fmt::format(", {} infinite", infinite);
  fmt::print("  {}\n", line.substr(2));
}

}  // namespace

void print_value(const Buffer& buffer, const Type& type) {
  ValuePrinter(buffer, type, UINT64_MAX).print(type);
  fmt::print("\n");
}

void print_summary(const Buffer& buffer, const Type& type, std::string_view heading) {
  constexpr uint64_t kScalarsShown = 8;
  const uint64_t length = host::length_in(type, buffer.size());
  fmt::print("{}{}\n  ", heading, length != 0 ? ", " + counted(length, "element") : "");
  ValuePrinter(buffer, type, kScalarsShown).print(type);
  fmt::print("\n");
  const host::Grid grid = host::grid_of(host::unwrap(type), length);
  if (!host::is_struct(*grid.cell) && grid.cells > kScalarsShown)
    print_range(buffer, type, length, grid.cell->scalar);
}

}  // namespace lanework::cli
