#pragma once

#include <cstdint>
#include <optional>

#include "lanework/reflection.h"

namespace lanework {

/// The run-time sized array that a binding's type is or ends in.
struct Tail {
  const Type* array = nullptr;
  uint64_t offset = 0;
};

inline std::optional<Tail> tail_of(const Type& type) {
  const Tail last = type.kind == Type::Kind::Struct
                        ? Tail{type.members.back().type.get(), type.members.back().offset}
                        : Tail{&type, 0};
  if (last.array->kind != Type::Kind::Array || last.array->count != 0) return std::nullopt;
  return last;
}

}  // namespace lanework
