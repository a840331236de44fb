#include "back/wgsl/declarations.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "back/text/literals.h"

namespace lanework::wgsl::back {
namespace {

using ir::Type;

}  // namespace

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
  const std::string& name = names_.of(type);
  if (!declared_.insert(type).second) return name;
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
  if (whole->is_scalar()) return text::literal(whole->scalar, constant.bits());
  if (constant.is_zero()) return type(whole) + "()";
  if (whole->scalars > text::kMostScalarsInPlace) return table(constant);
  std::vector<std::string> parts(whole->count);
  for (uint32_t i = 0; i < whole->count; ++i) parts[i] = in_place(constant.part(i));
  if (whole->is(Type::Kind::Vector) && std::ranges::count(parts, parts[0]) == whole->count) parts.resize(1);
  return fmt::format("{}({})", type(whole), fmt::join(parts, ", "));
}

const std::string& Declarations::table(const ir::Constant& constant) {
  std::string& name = tables_[{constant.identity(), constant.type()}];
  if (!name.empty()) return name;
  name = names_.fresh("table");
  std::vector<std::string> parts(constant.type()->count);
  for (uint32_t i = 0; i < parts.size(); ++i) parts[i] = in_place(constant.part(i));
  out_.line("const {} = {}({});", name, type(constant.type()), text::in_rows(parts));
  out_.line("");
  return name;
}

}  // namespace lanework::wgsl::back
