#include "host/plain_array.h"

#include <algorithm>
#include <map>

#include "host/refuse.h"

namespace lanework::host {
namespace {

/// The scalar types in a type, and their total size. A run-time sized array counts as one element.
struct Census {
  ScalarSet scalars = 0;
  uint64_t bytes = 0;  ///< Without padding.
};

Census census_of(const Type& type, std::map<const Type*, Census>& known) {
  Census& census = known[&type];
  if (census.scalars != 0) return census;
  const auto add = [&](const Type& part, uint64_t times) {
    const Census inner = census_of(part, known);
    census = {census.scalars | inner.scalars, census.bytes + times * inner.bytes};
  };
  if (type.element) add(*type.element, std::max(type.count, 1U));
  for (const Type::Member& member : type.members) add(*member.type, 1);
  if (census.scalars == 0) census = {scalar_set(type.scalar), size_of(type.scalar)};
  return census;
}

}  // namespace

PlainArrayRules::PlainArrayRules(const Type& type)
    : type_(type), outer_(unwrap(type)), grid_(grid_of(outer_, 1)) {
  std::map<const Type*, Census> known;
  const Census census = census_of(type, known);
  scalars_ = census.scalars;
  // The size of a struct that ends in a run-time sized array is rounded up, which is no padding of its data.
  const auto tail = tail_of(type);
  has_padding_ = census.bytes != (tail ? tail->offset + tail->array->stride : type.size);
}

bool PlainArrayRules::lacks_padding(std::span<const uint64_t> shape) const {
  return !grid_.dense && !is_struct(*grid_.cell) && shape.size() >= std::min<size_t>(grid_.shape.size(), 2) &&
         shape.back() == grid_.shape.back();
}

uint64_t PlainArrayRules::padded_row() const {
  const Type* rows = &outer_;
  while (rows->element->element && rows->element->element->element) rows = rows->element.get();
  return rows->stride / grid_.cell->size;
}

void PlainArrayRules::check_dtype(Dtype dtype, std::string_view nested) const {
  if (type_.is_untyped) {
    if (dtype.bytes <= type_.widest_scalar) return;
    refuse(
        "the array holds {} values, but the kernel takes none from {} that are wider than {} bits; to pass "
        "their bits, view it as uint32",
        dtype.name(), type_.name, 8 * type_.widest_scalar);
  }
  if (!std::has_single_bit(scalars_)) {
    if (dtype == Dtype{'u', 1}) return;
    refuse(
        "the array holds only {} values, but {} mixes types; expected a structured array, {}or its bytes as "
        "uint8",
        dtype.name(), type_.name, nested.empty() ? "" : fmt::format("{}, ", nested));
  }
  const Dtype wanted = Dtype::of(first_of(scalars_));
  if (dtype == wanted) return;
  const bool may_be_meant = wanted.is_integer() && dtype.is_integer() && dtype.bytes <= wanted.bytes;
  refuse("the array holds {} values, but {} needs {}{}", dtype.name(), type_.name, wanted.name(),
         may_be_meant ? fmt::format("; to pass its bits, view it as {}", wanted.name()) : "");
}

void PlainArrayRules::check_raw_records(const ArrayType& array) const {
  if (array.big_endian)
    refuse("the field '{}' is big-endian, but {} takes the array's bytes as they are", array.name,
           type_.name);
  for (const ArrayType& field : array.fields) check_raw_records(field);
}

void PlainArrayRules::check_shape(std::span<const uint64_t> shape, Dtype dtype) const {
  uint64_t bytes = dtype.bytes;
  for (const uint64_t extent : shape) bytes *= extent;
  if (type_.is_untyped || shape.size() < 2 || bytes == 0) return;
  const bool is_open = tail_of(outer_).has_value();
  if (!is_open && bytes > outer_.size)
    refuse("the array has {} bytes, but {} takes {}", bytes, type_.name, outer_.size);

  const bool is_array = outer_.kind == Type::Kind::Array;
  if (!has_padding_ && !(is_array && is_struct(*outer_.element))) return;
  const uint64_t row = is_array ? outer_.stride : outer_.size;
  if (bytes == row && (is_array || !is_open)) return;
  // The first axis counts elements, so its length must not make up for rows of the wrong size.
  uint64_t given = dtype.bytes;
  for (size_t axis = shape.size(); axis > 1 && given < row;) given *= shape[--axis];
  if (is_array && (has_padding_ ? given == row : bytes / shape.front() % row == 0)) return;
  refuse(
      "the array's last axes do not make up the {} bytes of one {}; expected a structured array, or one in "
      "that layout",
      row, is_array ? outer_.element->name : type_.name);
}

}  // namespace lanework::host
