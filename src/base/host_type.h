// Facts about a binding's type that every packer of host data needs.
#pragma once

#include <cstdint>

#include "lanework/reflection.h"

namespace lanework {

constexpr uint32_t size_of(ScalarType scalar) { return scalar >= ScalarType::F16 ? 2 : 4; }

/// What is inside any structs that have only one member.
inline const Type& unwrap(const Type& type) {
  const Type* inner = &type;
  while (inner->members.size() == 1) inner = inner->members.front().type.get();
  return *inner;
}

}  // namespace lanework
