#include "back/wgsl/declarations.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/error.h"

namespace lanework::wgsl::back {
namespace {

using ir::Scalar;
using ir::Type;

constexpr size_t kTableWidth = 100;
/// A larger part of a constant is declared on its own, since it may be shared many times over.
constexpr uint64_t kMostScalarsInPlace = 16;

/// The shortest digits that give this f32 by way of a double, as a literal without a suffix does.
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

std::string literal(Scalar scalar, ir::Bits bits) {
  switch (scalar) {
    case Scalar::Bool: return bits != 0 ? "true" : "false";
    case Scalar::I32: return std::to_string(to_integer(scalar, bits));
    // A large number that is not round is most likely a pattern of bits.
    case Scalar::U32:
      return bits > 0xFFFF && bits % 100 != 0 ? fmt::format("{:#x}u", bits) : fmt::format("{}u", bits);
    case Scalar::F32: return with_point(digits_of(static_cast<float>(to_double(scalar, bits))));
    // In full, since WGSL may round a literal either way.
    case Scalar::F16: return with_point(fmt::format("{}", to_double(scalar, bits))) + "h";
    default: internal_error("an abstract constant");
  }
}

std::string Declarations::type(const Type* type) {
  uses_f16_ |= type->scalar == Scalar::F16;
  const char suffix = type->scalar == Scalar::F16 ? 'h' : name_of(type->scalar)[0];
  switch (type->kind) {
    case Type::Kind::Vector:
      return type->scalar == Scalar::Bool ? to_string(type) : fmt::format("vec{}{}", type->count, suffix);
    case Type::Kind::Matrix: return fmt::format("mat{}x{}{}", type->count, type->rows(), suffix);
    case Type::Kind::Array:
      if (type->is_runtime_array()) return fmt::format("array<{}>", this->type(type->element));
      return fmt::format("array<{}, {}>", this->type(type->element), type->count);
    case Type::Kind::Pointer: {
      const bool says_mode = type->space == ir::Space::Storage && type->access != ir::AccessMode::Read;
      return fmt::format("ptr<{}, {}{}>", name_of(type->space), this->type(type->element),
                         says_mode ? ", read_write" : "");
    }
    case Type::Kind::Struct: return structure(type);
    default: return to_string(type);
  }
}

const std::string& Declarations::structure(const Type* type) {
  std::string& name = structures_[type];
  if (!name.empty()) return name;
  name = names_.fresh(type->name);
  std::vector<std::string> members;
  for (const ir::Member& member : type->members) {
    members.push_back(fmt::format(
        "{}{}{}: {},", member.align == member.type->align ? "" : fmt::format("@align({}) ", member.align),
        member.size == member.type->size ? "" : fmt::format("@size({}) ", member.size),
        names_.members_of(type)[members.size()], this->type(member.type)));
  }
  out_.open("struct " + name);
  for (const std::string& member : members) out_.line("{}", member);
  out_.close();
  out_.line("");
  return name;
}

std::string Declarations::constant(const ir::Constant& constant) {
  return constant.type()->is(Type::Kind::Array) && !constant.is_zero() ? table(constant) : in_place(constant);
}

std::string Declarations::in_place(const ir::Constant& constant) {
  const Type* whole = constant.type();
  uses_f16_ |= whole->scalar == Scalar::F16;
  if (whole->is_scalar()) return literal(whole->scalar, constant.bits());
  if (constant.is_zero()) return type(whole) + "()";
  if (whole->scalars > kMostScalarsInPlace) return table(constant);
  std::vector<std::string> parts(whole->count);
  for (uint32_t i = 0; i < whole->count; ++i) parts[i] = in_place(constant.part(i));
  if (whole->is(Type::Kind::Vector) && std::ranges::count(parts, parts[0]) == whole->count) parts.resize(1);
  return fmt::format("{}({})", type(whole), fmt::join(parts, ", "));
}

const std::string& Declarations::table(const ir::Constant& constant) {
  std::string& name = tables_[{constant.identity(), constant.type()}];
  if (!name.empty()) return name;
  name = names_.fresh("table");
  std::vector<std::string> rows(1);
  for (uint32_t i = 0; i < constant.type()->count; ++i) {
    const std::string part = in_place(constant.part(i));
    if (!rows.back().empty() && rows.back().size() + part.size() > kTableWidth) rows.emplace_back();
    rows.back() += (rows.back().empty() ? "" : ", ") + part;
  }
  out_.line("const {} = {}({});", name, type(constant.type()),
            rows.size() == 1 ? rows[0] : fmt::format("\n  {},\n", fmt::join(rows, ",\n  ")));
  out_.line("");
  return name;
}

}  // namespace lanework::wgsl::back
