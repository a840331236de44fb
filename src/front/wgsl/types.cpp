#include "front/wgsl/types.h"

#include <fmt/format.h>

namespace lanework::wgsl {
namespace {

using Kind = Type::Kind;

bool scalar_converts(Scalar from, Scalar to) {
  return from == Scalar::AbstractInt ? to != Scalar::Bool : from == Scalar::AbstractFloat && is_float(to);
}

std::string result_name(std::string_view function, const Type* value) {
  return fmt::format("__{}_result_{}{}", function,
                     value->is_scalar() ? "" : fmt::format("vec{}_", value->count),
                     is_abstract(value->scalar) ? "abstract" : name_of(value->scalar));
}

}  // namespace

uint8_t Types::properties(const Type* type) {
  constexpr uint8_t kAll = kPlain | kConstructible | kHostShareable | kFixedSize | kAtomicFree;
  switch (type->kind) {
    case Kind::Scalar:
    case Kind::Vector:
    case Kind::Matrix: return type->scalar == Scalar::Bool ? kAll & ~kHostShareable : kAll;
    case Kind::Atomic: return kPlain | kHostShareable | kFixedSize;
    case Kind::Pointer:
    case Kind::Tile:
    case Kind::Token:
    case Kind::Opaque: return kAtomicFree;
    case Kind::Array:
    case Kind::Struct: break;
  }
  if (const auto found = properties_.find(type); found != properties_.end()) return found->second;
  uint8_t all = type->element ? properties(type->element) : kAll;
  for (const ir::Member& member : type->members) all &= properties(member.type);
  if (type->is_runtime_array()) all &= ~(kConstructible | kFixedSize);
  if (is_override_sized(type)) all &= ~(kConstructible | kFixedSize | kHostShareable);
  return properties_[type] = all;
}

const Type* Types::obstacle(const Type* type, Property property) {
  if (type->is(Kind::Array) && !is(type->element, property)) return obstacle(type->element, property);
  for (const ir::Member& member : type->members) {
    if (!is(member.type, property)) return obstacle(member.type, property);
  }
  return type;
}

std::optional<Scalar> Types::leaf(const Type* type) const {
  while (type->is(Kind::Array)) type = type->element;
  if (result_kinds_.contains(type)) type = type->part(0);
  if (is_scalar_or_vector(type) || type->is(Kind::Matrix)) return type->scalar;
  return std::nullopt;
}

const Type* Types::with_leaf(const Type* type, Scalar scalar) {
  if (type->is(Kind::Array)) return table.array(with_leaf(type->element, scalar), type->count);
  if (type->is(Kind::Struct)) return result(result_kinds_.at(type), with_scalar(type->part(0), scalar));
  return with_scalar(type, scalar);
}

bool Types::converts(const Type* from, const Type* to) {
  if (from == to) return true;
  if (from->kind != to->kind) return false;
  const std::optional<Scalar> source = leaf(from), target = leaf(to);
  return source && target && scalar_converts(*source, *target) && with_leaf(from, *target) == to;
}

const Type* Types::common(const Type* a, const Type* b) {
  if (converts(a, b)) return b;
  return converts(b, a) ? a : nullptr;
}

const Type* Types::concrete(const Type* type) {
  const std::optional<Scalar> scalar = leaf(type);
  if (!scalar || !is_abstract(*scalar)) return type;
  return with_leaf(type, is_float(*scalar) ? Scalar::F32 : Scalar::I32);
}

const Type* Types::result(Result kind, const Type* value) {
  const Type*& type = results_[{kind, value}];
  if (type) return type;
  switch (kind) {
    case Result::Modf:
      type = table.structure(result_name("modf", value), {{"fract", value}, {"whole", value}});
      break;
    case Result::Frexp: {
      const Type* exponent =
          with_scalar(value, is_abstract(value->scalar) ? Scalar::AbstractInt : Scalar::I32);
      type = table.structure(result_name("frexp", value), {{"fract", value}, {"exp", exponent}});
      break;
    }
    case Result::Exchange:
      type = table.structure(result_name("atomic_compare_exchange", value),
                             {{"old_value", value}, {"exchanged", ir::scalar_type(Scalar::Bool)}});
      break;
  }
  result_kinds_[type] = kind;
  return type;
}

}  // namespace lanework::wgsl
