#include "back/hlsl/declarations.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "back/text/literals.h"
#include "base/hlsl_words.h"

namespace lanework::hlsl::back {
namespace {

using ir::Type;

// `half` would be 32 bits wide, with no warning, where 16-bit types are not enabled.
std::string_view spelling_of(Scalar scalar) {
  return scalar == Scalar::F16 ? "float16_t" : hlsl_name_of(scalar);
}

}  // namespace

std::string literal(Scalar scalar, Bits bits) {
  const std::string_view suffix = bits_in(scalar) != 64 ? "" : is_float(scalar) ? "L" : "ll";
  if (scalar == Scalar::U16 || (is_signed(scalar) && bits == sign_bit(scalar)))
    return fmt::format("{}({:#x}u{})", spelling_of(scalar), bits, suffix);
  if (!is_float(scalar)) return text::literal(scalar, bits).append(suffix);
  const double number = to_double(scalar, bits);
  if (scalar == Scalar::F64) {
    return number == 0 || std::isnormal(number)
               ? text::literal(scalar, bits).append(suffix)
               : fmt::format("asdouble({:#x}u, {:#x}u)", bits & UINT32_MAX, bits >> 32);
  }
  if (scalar == Scalar::F16)
    return std::isfinite(number) ? text::literal(scalar, bits)
                                 : fmt::format("asfloat16(uint16_t({:#x}u))", bits);
  return number == 0 || std::isnormal(static_cast<float>(number)) ? text::literal(scalar, bits) + "f"
                                                                  : fmt::format("asfloat({:#x}u)", bits);
}

std::string Declarations::declarator(const Type* type, std::string_view name) {
  std::string after = name.empty() ? "" : " " + std::string(name);
  for (; type->is(Type::Kind::Array); type = type->element) after += fmt::format("[{}]", type->count);
  if (type->is(Type::Kind::Struct)) return structure(type) + after;
  used_ |= type->made_of;
  std::string spelling(spelling_of(type->scalar));
  if (type->is(Type::Kind::Vector)) spelling += std::to_string(type->count);
  // An HLSL row is an IR column, so that indices and constructors agree.
  if (type->is(Type::Kind::Matrix)) spelling += fmt::format("{}x{}", type->count, type->rows());
  return spelling + after;
}

std::string Declarations::result_type(const Type* type) {
  if (!type) return "void";
  if (!type->is(Type::Kind::Array)) return this->type(type);
  std::string& name = typedefs_[type];
  if (!name.empty()) return name;
  name = names_.fresh(this->type(type) + "_array");
  types_.line("typedef {};\n", declarator(type, name));
  return name;
}

const std::string& Declarations::structure(const Type* type) {
  const std::string& name = names_.of(type);
  if (!structures_.insert(type).second) return name;
  std::vector<std::string> members(type->count);
  for (uint32_t i = 0; i < type->count; ++i)
    members[i] = declarator(type->part(i), names_.members_of(type)[i]);
  types_.open("struct " + name);
  for (const std::string& member : members) types_.line("{};", member);
  types_.close(";\n");
  return name;
}

std::string Declarations::constant(const ir::Constant& constant) {
  const Type* whole = constant.type();
  if (whole->is_scalar() || whole->is(Type::Kind::Atomic)) {
    used_ |= whole->made_of;
    return literal(whole->scalar, constant.bits());
  }
  // Slang reverses the dimensions of a nested array in a cast, so use a typedef.
  const bool is_nested = whole->is(Type::Kind::Array) && whole->element->is(Type::Kind::Array);
  if (constant.is_zero()) return fmt::format("({})0", is_nested ? result_type(whole) : type(whole));
  return text::is_aggregate(whole) ? table(constant) : numbers(constant);
}

/// Spells a vector or matrix constant.
std::string Declarations::numbers(const ir::Constant& constant) {
  const Type* whole = constant.type();
  std::vector<std::string> parts(whole->count);
  for (uint32_t i = 0; i < whole->count; ++i) parts[i] = this->constant(constant.part(i));
  const bool is_splat = whole->is(Type::Kind::Vector) && std::ranges::count(parts, parts[0]) == whole->count;
  return is_splat && !parts[0].starts_with('-') ? fmt::format("({}){}", type(whole), parts[0])
                                                : fmt::format("{}({})", type(whole), fmt::join(parts, ", "));
}

std::string Declarations::initializer(const ir::Constant& constant) {
  std::vector<std::string> parts(constant.type()->count);
  for (uint32_t i = 0; i < parts.size(); ++i) {
    const ir::Constant part = constant.part(i);
    const bool is_small_list =
        text::is_aggregate(part.type()) && part.type()->scalars <= text::kMostScalarsInPlace;
    parts[i] = is_small_list ? initializer(part) : this->constant(part);
  }
  return "{" + text::in_rows(parts) + "}";
}

const std::string& Declarations::table(const ir::Constant& constant) {
  std::string& name = tables_[{constant.identity(), constant.type()}];
  if (!name.empty()) return name;
  name = names_.fresh("table");
  const std::string parts = initializer(constant);
  types_.line("static const {} = {};\n", declarator(constant.type(), name), parts);
  return name;
}

void Declarations::declare(const ir::Variable& variable) {
  const std::string& name = names_.of(&variable);
  const auto bound = [&](char kind) {
    return fmt::format("{} : register({}{}, space{})", name, kind, variable.binding, variable.group);
  };
  switch (variable.space) {
    case ir::Space::Storage:
      return variables_.line("{}{}ByteAddressBuffer {};", variable.is_coherent ? "globallycoherent " : "",
                             variable.writable ? "RW" : "", bound(variable.writable ? 'u' : 't'));
    case ir::Space::Uniform:
      rows_[&variable] = names_.fresh(name + "_rows");
      return variables_.line("cbuffer {} {{ uint4 {}[{}]; }};", bound('b'), rows_[&variable],
                             (variable.type->size + 15) / 16);
    case ir::Space::Handle: return declare_handle(variable);
    case ir::Space::Workgroup: return variables_.line("groupshared {};", declarator(variable.type, name));
    default:
      const ir::Constant first =
          variable.initializer.is_zero() ? ir::Constant::zero(variable.type) : variable.initializer;
      const bool is_list = text::is_aggregate(variable.type) && !first.is_zero();
      return variables_.line("static {} = {};", declarator(variable.type, name),
                             is_list ? initializer(first) : constant(first));
  }
}

const std::string& Declarations::size_of(const ir::Variable& buffer) {
  std::string& name = sizes_[&buffer];
  if (!name.empty()) return name;
  const std::string& whole = names_.of(&buffer);
  name = names_.fresh(whole + "_bytes");
  const std::string_view size = whole == "size" ? "bytes" : "size";
  functions_.open(fmt::format("uint {}()", name));
  functions_.line("uint {};", size);
  functions_.line("{}.GetDimensions({});", whole, size);
  functions_.line("return {};", size);
  functions_.close("\n");
  return name;
}

const std::string& Declarations::precise_difference(const ir::Type* numbers) {
  std::string& name = differences_[numbers];
  if (!name.empty()) return name;
  const std::string spelt = type(numbers);
  name = names_.fresh("precise_sub_" + spelt);
  functions_.open(fmt::format("{0} {1}({0} a, {0} b)", spelt, name));
  functions_.line("precise {} difference = a - b;", spelt);
  functions_.line("return difference;");
  functions_.close("\n");
  return name;
}

const std::string& Declarations::double_cast(bool to_words) {
  std::string& name = double_casts_[to_words ? 1 : 0];
  if (!name.empty()) return name;
  name = names_.fresh(to_words ? "double_as_uint2" : "uint2_as_double");
  functions_.open(
      fmt::format("{} {}({} x)", to_words ? "uint2" : "double", name, to_words ? "double" : "uint2"));
  if (to_words) {
    functions_.line("uint low, high;");
    functions_.line("asuint(x, low, high);");
  }
  functions_.line("return {};", to_words ? "uint2(low, high)" : "asdouble(x.x, x.y)");
  functions_.close("\n");
  return name;
}

std::string Declarations::text() const {
  return types_.text() + variables_.text() + (variables_.text().empty() ? "" : "\n") + functions_.text();
}

}  // namespace lanework::hlsl::back
