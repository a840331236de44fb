#include "random/types.h"

#include <algorithm>

#include "random/draft.h"

namespace lanework::random {

bool Type::contains(const Type* other) const {
  if (this == other) return true;
  if (element != nullptr) return element->contains(other);
  return std::ranges::any_of(members, [=](const Type* member) { return member->contains(other); });
}

const Type* Types::scalar(Scalar scalar) {
  static const std::map<Scalar, std::string> names{
      {kBool, "bool"}, {kI32, "i32"}, {kU32, "u32"}, {kF32, "f32"}, {kF16, "f16"}};
  return intern({.name = names.at(scalar), .scalar = scalar});
}

const Type* Types::vector(Scalar kind, uint32_t count) {
  const Type* component = scalar(kind);
  return count == 1 ? component
                    : sequence(fill("vec#0<#1>", {count, component->name}), Type::kVector, component, count);
}

const Type* Types::matrix(Scalar kind, uint32_t columns, uint32_t rows) {
  return sequence(fill("mat#0x#1<#2>", {columns, rows, scalar(kind)->name}), Type::kMatrix,
                  vector(kind, rows), columns);
}

const Type* Types::array(const Type* element, uint32_t count) {
  return sequence(fill("array<#0, #1>", {element->name, count}), Type::kArray, element, count);
}

const Type* Types::atomic(Scalar kind) {
  return intern({.name = fill("atomic<#0>", {scalar(kind)->name}), .kind = Type::kAtomic, .scalar = kind});
}

const Type* Types::structure(std::string name, std::vector<const Type*> members) {
  Type type{.name = std::move(name),
            .kind = Type::kStruct,
            .count = static_cast<uint32_t>(members.size()),
            .scalars = 0};
  for (const Type* member : members) type.scalars += member->scalars;
  type.members = std::move(members);
  return intern(type);
}

const Type* Types::sequence(std::string name, Type::Kind kind, const Type* element, uint32_t count) {
  return intern({.name = std::move(name),
                 .kind = kind,
                 .scalar = element->scalar,
                 .count = count,
                 .scalars = count * element->scalars,
                 .element = element});
}

}  // namespace lanework::random
