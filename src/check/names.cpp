#include "check/names.h"

#include <fmt/format.h>

#include <algorithm>

namespace lanework::check {
namespace {

using ir::Scalar;
using ir::Type;

constexpr size_t kMostScalars = 64;

double number_of(Scalar scalar, interp::Cell cell) {
  if (is_float(scalar)) return ir::to_double(scalar, cell);
  return scalar == Scalar::I32 ? static_cast<double>(static_cast<int32_t>(cell)) : static_cast<double>(cell);
}

/// A float has the fewest digits that tell it from its neighbours in f32, and never looks like an integer.
std::string spell(Scalar scalar, double number) {
  if (scalar == Scalar::Bool) return number != 0 ? "true" : "false";
  if (!is_float(scalar)) return fmt::format("{}", static_cast<int64_t>(number));
  if (number != number) return "nan";
  const std::string text = fmt::format("{}", static_cast<float>(number));
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

void append(TraceLine::Value& value, const Type* type, interp::Columns columns, uint32_t lane) {
  if (type->is_scalar() || type->is(Type::Kind::Atomic)) {
    value.scalars.push_back(number_of(type->scalar, columns[value.scalars.size()][lane]));
    value.text += spell(type->scalar, value.scalars.back());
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
    append(value, type->part(i), columns, lane);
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

std::string element_at(const ir::Variable& variable, uint64_t offset, const Type* wanted) {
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

TraceLine::Value value_of(const Type* type, interp::Columns columns, uint32_t lane) {
  TraceLine::Value value;
  append(value, type, columns, lane);
  return value;
}

}  // namespace lanework::check
