#include "host/dtype.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>

namespace lanework::host {

Dtype Dtype::of(Scalar scalar) {
  if (scalar == Scalar::BF16) return {'B', 2};
  return {is_float(scalar) && size_of(scalar) > 1 ? 'f' : is_signed(scalar) ? 'i' : 'u', size_of(scalar)};
}

std::string Dtype::name() const {
  switch (kind) {
    case 'f': return fmt::format("float{}", 8 * bytes);
    case 'B': return fmt::format("bfloat{}", 8 * bytes);
    case 'i': return fmt::format("int{}", 8 * bytes);
    case 'u': return fmt::format("uint{}", 8 * bytes);
    case 'c': return fmt::format("complex{}", 8 * bytes);
    case 'b': return "bool";
    case 'V': return "structured";
    default: return "foreign or byte-swapped";
  }
}

uint64_t ArrayType::items() const {
  return std::accumulate(shape.begin(), shape.end(), uint64_t{1}, std::multiplies());
}

std::string spell_shape(const std::vector<uint64_t>& shape) {
  std::string text;
  for (const uint64_t size : shape) text += fmt::format("{}{}", text.empty() ? "" : ", ", size);
  return fmt::format("({}{})", text, shape.size() == 1 ? "," : "");
}

void to_little_endian(const ArrayType& array, std::span<std::byte> items) {
  for (size_t i = 0; array.big_endian && i < items.size(); i += array.dtype.bytes)
    std::ranges::reverse(items.subspan(i, array.dtype.bytes));
}

}  // namespace lanework::host
