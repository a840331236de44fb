#include "front/hlsl/layout.h"

#include <algorithm>
#include <numeric>

#include "base/fault.h"

namespace lanework::hlsl {
namespace {

using Kind = Type::Kind;

bool starts_a_row(const Layout& layout) {
  return !layout.type->is_numeric() || (layout.type->is(Kind::Matrix) && layout.count > 1);
}

/// Returns the first offset, at or after `offset`, at which a constant buffer member may be placed.
uint64_t place_in_rows(uint64_t offset, const Layout& layout) {
  offset = round_up(offset, layout.align);
  const bool fits = !starts_a_row(layout) && offset % kRowBytes + layout.size <= kRowBytes;
  return fits ? offset : round_up(offset, kRowBytes);
}

void check_given_offsets(const Type* type, const std::vector<Layout::Field>& fields) {
  std::map<uint64_t, uint32_t> by_offset;
  for (uint32_t i = 0; i < type->count; ++i) {
    const Member& member = type->members[i];
    const auto [offset, layout] = fields[i];
    if (!member.offset) continue;
    if (place_in_rows(offset, *layout) != offset) {
      throw Fault(member.span, "'{}' cannot be packed here: {}", member.name,
                  starts_a_row(*layout) ? "it must start a row" : "it would cross the end of a row");
    }
    const auto next = by_offset.lower_bound(offset + layout->size);
    if (next != by_offset.begin()) {
      const auto [start, other] = *std::prev(next);
      if (start + fields[other].layout->size > offset) {
        throw Fault(member.span, "'{}' overlaps '{}'", member.name, type->members[other].name)
            .label(type->members[other].span, "that takes bytes {} to {}", start,
                   start + fields[other].layout->size - 1);
      }
    }
    by_offset[offset] = i;
  }
}

}  // namespace

const Layout* Layouts::of(const Type* type, Packing packing, bool is_row_major) {
  const Layout*& known = known_[{type, packing, is_row_major && holds_matrices(type)}];
  if (known) return known;
  Layout made{.type = type, .size = size_of(type->base), .align = size_of(type->base)};
  if (type->is(Kind::Struct)) {
    made = structure(type, packing);
  } else if (type->is(Kind::Matrix) && !is_row_major) {
    const Type* column = types_.vector(type->base, type->shape.rows);
    made = sequence(type, of(column, packing, true), type->shape.columns, packing);
    made.is_transposed = true;
    made.is_in_order = false;
  } else if (type->element) {
    made = sequence(type, of(type->element, packing, is_row_major), type->count, packing);
  }
  return known = &layouts_.emplace_back(std::move(made));
}

Layout Layouts::sequence(const Type* type, const Layout* element, uint32_t count, Packing packing) {
  Layout made{.type = type,
              .align = element->align,
              .count = count,
              .element = element,
              .is_in_order = element->is_in_order};
  made.stride =
      packing == Packing::Rows && starts_a_row(made) ? round_up(element->size, kRowBytes) : element->size;
  made.size = (count - 1) * made.stride + element->size;
  return made;
}

/// Members with a `packoffset` are placed first, and the others follow the last of them.
Layout Layouts::structure(const Type* type, Packing packing) {
  Layout made{.type = type, .count = type->count};
  for (const Member& member : type->members) {
    if (member.type->scalars == 0) throw Fault(member.span, "a buffer cannot hold a struct with no members");
    const Layout* layout = of(member.type, packing, member.is_row_major);
    made.fields.push_back({member.offset.value_or(0), layout});
    made.align = std::max(made.align, layout->align);
    made.is_in_order &= layout->is_in_order;
    if (member.offset) made.size = std::max(made.size, *member.offset + layout->size);
  }
  check_given_offsets(type, made.fields);
  for (uint32_t i = 0; i < type->count; ++i) {
    if (type->members[i].offset) continue;
    auto& [offset, layout] = made.fields[i];
    offset =
        packing == Packing::Rows ? place_in_rows(made.size, *layout) : round_up(made.size, layout->align);
    made.size = offset + layout->size;
  }
  if (packing == Packing::Tight) made.size = round_up(made.size, made.align);
  return made;
}

const ir::Type* Layouts::mirror(const Layout* layout, Packing packing) {
  const uint64_t size = packing == Packing::Rows ? round_up(layout->size, kRowBytes) : layout->size;
  return mirror(layout, {std::gcd(size, kRowBytes), size, true});
}

const ir::Type* Layouts::mirror(const Layout* layout, Room room) {
  const Type* type = layout->type;
  if (type->is(Kind::Scalar) || type->is(Kind::Vector)) {
    const ir::Type* scalar = ir::scalar_type(type->base == Scalar::Bool ? Scalar::U32 : type->base);
    if (type->scalars == 1) return scalar;
    const ir::Type* vector = ir::vector_type(scalar->scalar, type->count);
    return vector->align <= room.align ? vector : types_.table().array(scalar, type->count);
  }
  room.size = std::min(room.size, round_up(layout->size, kRowBytes));
  while (round_up(layout->size, room.align) > room.size) room.align /= 2;
  const auto [entry, is_new] = mirrors_.try_emplace({layout, room});
  if (is_new)
    entry->second = layout->element ? mirror_sequence(layout, room) : mirror_structure(layout, room);
  return entry->second;
}

const ir::Type* Layouts::mirror_sequence(const Layout* layout, Room room) {
  if (layout->count * layout->stride > room.size) return nullptr;
  const ir::Type* element =
      mirror(layout->element, {std::gcd(room.align, layout->stride), layout->stride, true});
  if (!element) return nullptr;
  if (round_up(element->size, element->align) != layout->stride) {
    const ir::Type*& padded = padded_[element];
    if (!padded)
      padded = types_.table().structure("Row", {{.name = "value", .type = element, .size = layout->stride}});
    element = padded;
  }
  const bool is_native = layout->type->ir->is(ir::Type::Kind::Matrix) && element->is(ir::Type::Kind::Vector);
  return is_native ? ir::matrix_type(element->scalar, layout->count, element->count)
                   : types_.table().array(element, layout->count);
}

const ir::Type* Layouts::mirror_structure(const Layout* layout, Room room) {
  const Type* type = layout->type;
  if (layout->fields[0].offset != 0) return nullptr;
  std::vector<ir::Member> members;
  bool is_natural = room.must_fill ? type->ir->size == room.size : type->ir->size <= room.size;
  for (uint32_t i = 0; i < layout->count; ++i) {
    const auto [offset, inner] = layout->fields[i];
    const bool is_last = i + 1 == layout->count;
    const uint64_t end = is_last ? room.size : layout->fields[i + 1].offset;
    if (end < offset + inner->size) return nullptr;
    const uint64_t usable = is_last ? end / room.align * room.align : end;
    const ir::Type* part = mirror(inner, {std::gcd(room.align, offset), usable - offset, false});
    if (!part) return nullptr;
    members.push_back({.name = std::string(type->members[i].name),
                       .type = part,
                       .size = is_last && !room.must_fill ? 0 : end - offset});
    is_natural &= part == type->ir->part(i) && offset == type->ir->offset_of(i);
  }
  return is_natural ? type->ir : types_.table().structure(std::string(type->name), std::move(members));
}

std::shared_ptr<const lanework::Type> Layouts::reflect(const Layout* layout) {
  using Reflected = lanework::Type::Kind;
  std::shared_ptr<const lanework::Type>& known = reflected_[layout];
  if (known) return known;
  const Type* type = layout->type;
  lanework::Type made{
      .name = to_string(type), .scalar = type->base, .size = layout->size, .align = layout->align};
  const Layout* innermost = layout;
  while (innermost->type->is(Kind::Array)) innermost = innermost->element;
  if (holds_matrices(type)) made.name.insert(0, innermost->is_transposed ? "column_major " : "row_major ");
  if (type->is(Kind::Struct)) {
    made.kind = Reflected::Struct;
    for (uint32_t i = 0; i < layout->count; ++i) {
      const std::shared_ptr<const lanework::Type> part = reflect(layout->fields[i].layout);
      if (type->members[i].is_base) {
        made.members = part->members;
      } else {
        made.members.push_back({std::string(type->members[i].name), layout->fields[i].offset, part});
      }
    }
    std::ranges::sort(made.members, {}, &lanework::Type::Member::offset);
  } else if (type->is(Kind::Array) || type->scalars > 1) {
    made.kind = type->is(Kind::Array)    ? Reflected::Array
                : type->is(Kind::Matrix) ? Reflected::Matrix
                                         : Reflected::Vector;
    made.element = reflect(layout->element);
    made.count = layout->count;
    made.stride = layout->stride;
  }
  return known = std::make_shared<lanework::Type>(std::move(made));
}

}  // namespace lanework::hlsl
