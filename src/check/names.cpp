#include "check/names.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace lanework::check {
namespace {

using ir::Type;

constexpr size_t kMostScalars = 64;

/// Formats a scalar. A float gets the shortest digits that round-trip, and never looks like an integer.
std::string spell(Scalar scalar, Bits bits) {
  if (scalar == Scalar::Bool) return bits != 0 ? "true" : "false";
  if (std::isnan(to_double(scalar, bits))) return "nan";
  const std::string text = digits_of(scalar, bits);
  return is_float(scalar) && text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

void append(TraceLine::Value& value, const Type* type, interp::Columns columns, uint64_t column,
            uint32_t lane) {
  if (type->is_scalar() || type->is(Type::Kind::Atomic)) {
    const Bits bits = columns.scalar(type->scalar, column, lane);
    value.scalars.push_back(to_double(type->scalar, bits));
    value.text += spell(type->scalar, bits);
    return;
  }
  const bool is_struct = type->is(Type::Kind::Struct);
  const std::string_view brackets = is_struct ? "{}" : type->is(Type::Kind::Vector) ? "()" : "[]";
  value.text += brackets[0];
  for (uint32_t i = 0; i < type->count; ++i) {
    if (i != 0) value.text += ", ";
    if (value.scalars.size() >= kMostScalars) {
      value.text += "...";
      break;
    }
    if (is_struct) value.text += type->members[i].name + ": ";
    append(value, type->part(i), columns, column, lane);
    column += type->part(i)->words;
  }
  value.text += brackets[1];
}

}  // namespace

std::string spell(Id id) { return fmt::format("{},{},{}", id[0], id[1], id[2]); }

std::string part_name(const Type* composite, int64_t index) {
  if (composite->is(Type::Kind::Struct)) return "." + composite->members[index].name;
  if (composite->is(Type::Kind::Vector) && index >= 0 && index < composite->count)
    return {'.', "xyzw"[index]};
  return fmt::format("[{}]", index);
}

std::string element_at(const ir::Variable& variable, uint64_t offset, const Type* wanted, Buffers buffers) {
  if (variable.texture) return texel_numbered(variable, offset / variable.type->stride, buffers);
  std::string text(variable.name);
  for (const Type* type = variable.type;
       type != wanted && !type->is_scalar() && !type->is(Type::Kind::Atomic);) {
    const auto index =
        static_cast<uint32_t>(type->is(Type::Kind::Struct)
                                  ? std::ranges::upper_bound(type->members, offset, {}, &ir::Member::offset) -
                                        type->members.begin() - 1
                                  : offset / type->stride);
    text += part_name(type, index);
    offset -= type->offset_of(index);
    type = type->part(index);
  }
  return text;
}

std::string texel_numbered(const ir::Variable& texels, uint64_t index, Buffers buffers) {
  const ir::TextureDescriptor& descriptor = buffers[texels.slot + 1].descriptor();
  const ir::Texture& type = *texels.texture;
  uint32_t level = 0;
  while (level + 1 < descriptor.levels && descriptor.offsets[level + 1] <= index) ++level;
  const Id id =
      runtime::id_of(index - descriptor.offsets[level], descriptor.extents(level, type.axes() == 3));
  std::vector<uint32_t> position(id.begin(), id.begin() + type.axes());
  if (type.is_arrayed() || type.is_cube()) position.push_back(id[2]);
  return fmt::format("{}[{}]{}", texels.name, fmt::join(position, ", "),
                     level == 0 ? "" : fmt::format(" of level {}", level));
}

std::string texel_of(const interp::Stop& note, uint32_t lane) {
  using Note = ir::TexelNote;
  const auto operand = [&](size_t index) {
    return value_of(note.inst.operands[index]->type, note.operand(index), lane);
  };
  std::string position = operand(Note::kCoordinates).text;
  if (position.starts_with('(')) position = position.substr(1, position.size() - 2);
  const TraceLine::Value level = operand(Note::kLevel);
  const std::string_view name = note.inst.operands[Note::kTexels]->name;
  return (Note::action_of(note.inst) == Note::Action::Sample ? fmt::format("{} at ({})", name, position)
                                                             : fmt::format("{}[{}]", name, position)) +
         (level.scalars[0] == 0 ? "" : " of level " + level.text);
}

TraceLine::Value value_of(const Type* type, interp::Columns columns, uint32_t lane) {
  TraceLine::Value value;
  append(value, type, columns, 0, lane);
  return value;
}

TraceLine::Value value_of(Scalar scalar, Bits bits) {
  const auto cells = std::bit_cast<std::array<interp::Cell, 2>>(bits);
  return value_of(ir::scalar_type(scalar), {cells.data(), 1}, 0);
}

}  // namespace lanework::check
