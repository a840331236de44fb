#include "base/plain_array.h"

#include <algorithm>

#include "base/host_type.h"

namespace lanework {
namespace {

using Counts = std::map<ScalarType, uint64_t>;

const Counts& count_scalars(const Type& type, std::map<const Type*, Counts>& known) {
  Counts& counts = known[&type];
  if (!counts.empty()) return counts;
  const auto add = [&](const Type& part, uint64_t times) {
    for (const auto& [scalar, count] : count_scalars(part, known)) counts[scalar] += times * count;
  };
  if (type.element) add(*type.element, std::max(type.count, 1U));
  for (const Type::Member& member : type.members) add(*member.type, 1);
  if (counts.empty()) counts[type.scalar] = 1;
  return counts;
}

bool is_open(const Type& type) {
  return type.members.empty() ? type.kind == Type::Kind::Array && type.count == 0
                              : is_open(*type.members.back().type);
}

}  // namespace

PlainArrayRules::PlainArrayRules(const Type& type) : outer_(&unwrap(type)) {
  std::map<const Type*, Counts> known;
  scalars_ = count_scalars(type, known);
  uint64_t bytes = 0;
  for (const auto& [scalar, count] : scalars_) bytes += count * size_of(scalar);
  has_padding_ = bytes != type.size;
}

PlainArrayRules::Fit PlainArrayRules::fit_of(std::span<const uint64_t> shape, uint64_t item_bytes) const {
  uint64_t bytes = item_bytes;
  for (const uint64_t extent : shape) bytes *= extent;
  if (shape.size() < 2 || bytes == 0) return Fit::Fits;
  if (!is_open(*outer_) && bytes > outer_->size) return Fit::TooLarge;
  if (!has_padding_ && (!is_array() || outer_->element->members.empty())) return Fit::Fits;
  uint64_t given = item_bytes;
  for (size_t axis = shape.size(); axis > 0 && given < row_bytes();) given *= shape[--axis];
  const bool fits =
      has_padding_ ? given == row_bytes() && (is_array() || !is_open(*outer_)) : given % row_bytes() == 0;
  return fits ? Fit::Fits : Fit::WrongRows;
}

}  // namespace lanework
