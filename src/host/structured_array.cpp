#include "host/structured_array.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/wording.h"
#include "host/refuse.h"

namespace lanework::host {
namespace {

/// Returns a type's shape as an array of scalars, with the last axis extended over each row's padding.
std::vector<uint64_t> padded_shape(const Type& type, uint64_t length) {
  const Grid grid = grid_of(type, length);
  std::vector<uint64_t> shape = grid.shape;
  for (const Type* level = &type; level->element; level = level->element.get()) {
    if (level->stride == level->element->size) continue;
    if (level->element.get() == grid.cell) shape.push_back(1);
    if (level->element.get() == grid.cell || level->element->kind == Type::Kind::Vector)
      shape.back() = level->stride / grid.cell->size;
  }
  return shape;
}

/// Returns whether a field's rows already include their padding.
bool has_padded_rows(const ArrayType& field, const Type& type, uint64_t length) {
  return !field.name.empty() && field.fields.empty() && field.items() != grid_of(type, length).cells &&
         field.shape == padded_shape(type, length);
}

const Type::Member* member_named(const Type& type, const std::string& name) {
  const auto found = std::ranges::find(type.members, name, &Type::Member::name);
  return found == type.members.end() ? nullptr : &*found;
}

/// Strips single-member structs from a type, unless the array's only field is named after that member.
const Type* struct_for(const ArrayType& array, const Type& type) {
  const bool names_it = std::ranges::any_of(
      array.fields, [&](const ArrayType& field) { return member_named(type, field.name) != nullptr; });
  const bool has_one_field = std::ranges::count(array.fields, false, &ArrayType::is_padding) == 1;
  return type.members.size() != 1 || (names_it && has_one_field) ? &type
                                                                 : struct_for(array, *type.members[0].type);
}

ArrayType array_type_of(const Type& type, uint64_t length, uint32_t& fields_left) {
  Grid grid = grid_of(type, length);
  ArrayType array;
  if (!is_struct(*grid.cell)) array.dtype = Dtype::of(grid.cell->scalar);
  for (const Type::Member& member : grid.cell->members) {
    if (fields_left-- == 0)
      refuse("{} has too many members for a .npy file; save it as .bin", grid.cell->name);
    ArrayType& field = array.fields.emplace_back(array_type_of(*member.type, length, fields_left));
    field.name = member.name;
    array.dtype.bytes += field.bytes();
  }
  array.shape = std::move(grid.shape);
  return array;
}

}  // namespace

Repacker::Repacker(const ArrayType& array, const Type& type)
    : array_(array), type_(type), inner_(struct_for(array, type)) {
  match(array, *inner_, "");
  is_alike_ &= array.bytes() == size();
}

void Repacker::match(const ArrayType& array, const Type& type, const std::string& path) {
  const std::string subject = path.empty() ? "the array" : fmt::format("the field '{}'", path);
  const Type& cell = *grid_of(type, 0).cell;
  if (is_struct(cell) ? array.fields.empty() : array.dtype != Dtype::of(cell.scalar)) {
    refuse("{} holds {} values, but {} needs {}", subject, array.dtype.name(), type.name,
           is_struct(cell) ? "structured ones" : Dtype::of(cell.scalar).name());
  }
  match_shape(array, type, subject);
  if (!is_struct(cell)) return;

  std::vector<ArrayType> fields = array.fields;
  std::erase_if(fields, [](const ArrayType& field) { return field.is_padding(); });
  if (!std::ranges::is_permutation(names_of(fields), names_of(cell.members))) {
    refuse("{} has the fields {}, but {} has {}", subject, quoted_list(names_of(fields)), cell.name,
           quoted_list(names_of(cell.members)));
  }
  uint64_t offset = 0;
  for (const ArrayType& field : array.fields) {
    if (const Type::Member* member = member_named(cell, field.name)) {
      is_alike_ &= offset == member->offset;
      match(field, *member->type, path.empty() ? field.name : path + "." + field.name);
    }
    offset += field.bytes();
  }
}

void Repacker::match_shape(const ArrayType& array, const Type& type, const std::string& subject) {
  const bool is_field = !array.name.empty();
  const bool is_open = type.element && type.count == 0;
  if (is_open) {
    const Grid element = grid_of(*type.element, 0);
    const bool has_rows =
        is_field && !element.shape.empty() && array.shape.size() == element.shape.size() + 1;
    length_ = has_rows ? array.shape[0] : array.items() / element.cells;
  }
  const Grid grid = grid_of(type, length_);
  const bool is_padded = has_padded_rows(array, type, length_);
  if (is_padded) padded_fields_.insert(&array);
  const bool is_turned = is_field && array.shape.size() == grid.shape.size() && array.shape != grid.shape;
  if (!is_padded && is_field && array.shape.size() > 1 && (is_turned || array.items() != grid.cells)) {
    refuse("{} has the shape ({}), but {} needs ({})", subject, fmt::join(array.shape, ", "), type.name,
           fmt::join(grid.shape, ", "));
  }
  if (!is_padded && array.items() != grid.cells) {
    refuse("{} holds {}, but {} needs {}{}", subject, counted(array.items(), "value"), type.name,
           is_open ? "a multiple of " : "", is_open ? grid_of(*type.element, 0).cells : grid.cells);
  }
  // Each level of the array must have the type's stride.
  uint64_t stride = array.dtype.bytes;
  std::vector<const Type*> levels;
  for (const Type* level = &type; level->element; level = level->element.get())
    levels.insert(levels.begin(), level);
  for (const Type* level : levels) {
    is_alike_ &= is_padded || stride == level->stride;
    stride *= count_of(*level, length_);
  }
  is_alike_ &= !array.big_endian;
}

void Repacker::run(const Copy& copy) const {
  uint64_t from = 0;
  move(array_, *inner_, from, 0, false, copy);
}

void Repacker::move(const ArrayType& array, const Type& type, uint64_t& from, uint64_t to, bool is_padded,
                    const Copy& copy) const {
  if (type.element && type.kind != Type::Kind::Vector) {
    for (uint64_t i = 0, count = count_of(type, length_); i < count; ++i) {
      const uint64_t start = from;
      move(array, *type.element, from, to + i * type.stride, is_padded, copy);
      if (is_padded) from = start + type.stride;
    }
  } else if (is_struct(type)) {
    size_t next = 0;  // The fields are usually in the members' order, so try this member first.
    for (const ArrayType& field : array.fields) {
      const uint64_t end = from + field.bytes();
      if (!field.is_padding()) {
        const Type::Member& member =
            type.members[next].name == field.name ? type.members[next] : *member_named(type, field.name);
        ++next;
        move(field, *member.type, from, to + member.offset, padded_fields_.contains(&field), copy);
      }
      from = end;
    }
  } else {
    const auto bytes = static_cast<uint32_t>(array.dtype.bytes * std::max(type.count, 1U));
    to_little_endian(array, {copy(from, to, bytes), bytes});
    from += bytes;
  }
}

ArrayType array_type_of(const Type& type, uint64_t length) {
  uint32_t fields_left = 10'000;
  return array_type_of(type, length, fields_left);
}

}  // namespace lanework::host
