// The layout of a type's values in a buffer. Throughout, `length` is the element count of the run-time sized
// array, if there is one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/scalar.h"
#include "base/tail.h"
#include "lanework/reflection.h"

namespace lanework::host {

/// Strips any enclosing single-member structs from a type.
const Type& unwrap(const Type& type);

inline bool is_struct(const Type& type) { return type.kind == Type::Kind::Struct; }
inline uint64_t count_of(const Type& type, uint64_t length) { return type.count != 0 ? type.count : length; }

/// Nested arrays, matrices and vectors, seen as one array of several dimensions.
struct Grid {
  const Type* cell = nullptr;  ///< A scalar, an atomic or a struct.
  std::vector<uint64_t> shape;
  uint64_t cells = 1;
  bool dense = false;  ///< Whether the cells are scalars with no gaps between them.
};
Grid grid_of(const Type& type, uint64_t length);

/// How many elements the run-time sized array has in a buffer of some size; 0 if there is no such array.
uint64_t length_in(const Type& type, uint64_t size);

/// Returns the buffer size for `length` elements. Throws if the length is too small or too large.
uint64_t size_for_length(const Type& type, uint64_t length);

/// Returns the buffer size for `bytes` bytes of raw data, rounded up if the data ends inside a u32. Throws if
/// the data is too small or too large, or ends inside an element.
uint64_t size_for_bytes(const Type& type, uint64_t bytes);

/// Calls `visit(offset, scalar)` for each scalar, in the order of memory.
template <typename Visit>
void for_each_scalar(const Type& type, uint64_t length, Visit&& visit, uint64_t offset = 0) {
  if (type.element) {
    for (uint64_t i = 0, count = count_of(type, length); i < count; ++i) {
      for_each_scalar(*type.element, length, visit, offset + i * type.stride);
    }
  } else if (is_struct(type)) {
    for (const Type::Member& member : type.members) {
      for_each_scalar(*member.type, length, visit, offset + member.offset);
    }
  } else {
    visit(offset, type.scalar);
  }
}

}  // namespace lanework::host
