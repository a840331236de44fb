#include "cli/print.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/wording.h"
#include "cli/buffer_stream.h"
#include "cli/layout.h"
#include "cli/report.h"

namespace lanework::cli {
namespace {

/// With the fewest digits that read back as the same value.
std::string spell(double number, ScalarType scalar) {
  if (!is_float(scalar)) return fmt::format("{}", static_cast<int64_t>(number));
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number < 0 ? "-Infinity" : "Infinity";
  if (number == 0 && std::signbit(number)) return "-0.0";  // JSON readers take -0 for the integer.
  return fmt::format("{}", static_cast<float>(number));
}

class ValuePrinter {
 public:
  /// After so many scalars, the rest is left out.
  ValuePrinter(const Buffer& buffer, const Type& type, uint64_t scalars)
      : reader_(buffer), length_(length_in(type, buffer.size())), scalars_left_(scalars) {}

  void print(const Type& type, uint64_t offset = 0) {
    if (type.element) {
      print_parts('[', ']', count_of(type, length_),
                  [&](uint64_t i) { print(*type.element, offset + i * type.stride); });
    } else if (is_struct(type)) {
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
  double least = std::numeric_limits<double>::infinity();
  double most = -least;
  double sum = 0;
  uint64_t finite = 0;
  uint64_t nans = 0;
  uint64_t infinite = 0;
  BufferReader reader(buffer);
  for_each_scalar(type, length, [&](uint64_t offset, ScalarType) {
    const double number = reader.get(offset, scalar);
    ++(std::isfinite(number) ? finite : std::isnan(number) ? nans : infinite);
    if (!std::isfinite(number)) return;
    least = std::min(least, number);
    most = std::max(most, number);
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

void print_summary(const Buffer& buffer, const Binding& binding) {
  constexpr uint64_t kScalarsShown = 8;
  const Type& type = *binding.type;
  const uint64_t length = length_in(type, buffer.size());
  fmt::print("{}: {}{}\n  ", binding.name, type.name, length != 0 ? ", " + counted(length, "element") : "");
  ValuePrinter(buffer, type, kScalarsShown).print(type);
  fmt::print("\n");
  const Grid grid = grid_of(unwrap(type), length);
  if (!is_struct(*grid.cell) && grid.cells > kScalarsShown)
    print_range(buffer, type, length, grid.cell->scalar);
}

}  // namespace lanework::cli
