#include "host/layout.h"

#include <algorithm>
#include <ranges>

#include "base/limits.h"
#include "base/wording.h"
#include "host/refuse.h"

namespace lanework::host {
namespace {

uint64_t divide_up(uint64_t a, uint64_t b) { return a / b + (a % b != 0 ? 1 : 0); }

uint64_t within_limit(uint64_t size) {
  if (size > limits::kBindingBytes) {
    refuse("too large: {} bytes are over the limit of {} GiB a binding", size, limits::kBindingBytes >> 30);
  }
  return size;
}

bool is_in_u32(const Type& type, uint64_t offset) {
  if (type.element) {
    const bool is_inside = type.count == 0 || offset / type.stride < type.count;
    return is_inside && is_in_u32(*type.element, offset % type.stride);
  }
  for (const Type::Member& member : std::views::reverse(type.members)) {
    if (member.offset <= offset) return is_in_u32(*member.type, offset - member.offset);
  }
  return type.members.empty() && type.scalar == ScalarType::U32 && offset < 4;
}

}  // namespace

const Type& unwrap(const Type& type) {
  const Type* inner = &type;
  while (inner->members.size() == 1) inner = inner->members.front().type.get();
  return *inner;
}

Grid grid_of(const Type& type, uint64_t length) {
  Grid grid{.cell = &type, .dense = true};
  for (; grid.cell->element; grid.cell = grid.cell->element.get()) {
    grid.shape.push_back(count_of(*grid.cell, length));
    grid.cells *= grid.shape.back();
    grid.dense &= grid.cell->stride == grid.cell->element->size;
  }
  grid.dense &= !is_struct(*grid.cell);
  return grid;
}

uint64_t length_in(const Type& type, uint64_t size) {
  const auto tail = tail_of(type);
  return tail ? (size - tail->offset) / tail->array->stride : 0;
}

uint64_t size_for_length(const Type& type, uint64_t length) {
  const auto tail = tail_of(type);
  if (!tail) return within_limit(type.size);
  const uint64_t stride = tail->array->stride;
  if (const uint64_t least = divide_up(type.size - tail->offset, stride); length < least) {
    refuse("too small: {} given, but {} needs at least {}", counted(length, "element"), type.name, least);
  }
  if (length > limits::kBindingBytes / stride) {
    refuse("too large: {} of {} bytes are over the limit of {} GiB a binding", counted(length, "element"),
           stride, limits::kBindingBytes >> 30);
  }
  return within_limit(tail->offset + length * stride);
}

uint64_t size_for_bytes(const Type& type, uint64_t bytes) {
  // Kernels read bytes packed into u32 words, and data such as an odd number of Q4_0 blocks ends mid-word.
  const uint64_t padded = within_limit(divide_up(within_limit(bytes), 4) * 4);
  const bool ends_in_word = padded != bytes && (type.is_untyped || is_in_u32(type, padded - 1));
  const uint64_t size = ends_in_word ? padded : bytes;
  if (size < type.size) {
    refuse("too small: {} given, but {} needs at least {}", counted(bytes, "byte"), type.name, type.size);
  }
  const auto tail = tail_of(type);
  // A struct's minimum size may end inside an element. Those bytes are padding, not one more element.
  if (!tail || size == type.size || type.is_untyped) return size;
  const uint64_t stride = tail->array->stride;
  if (const uint64_t rest = (size - tail->offset) % stride; rest != 0) {
    refuse("it ends inside an element: it has {} bytes, but {} needs {}, as its elements take {} each", bytes,
           type.name, size + stride - rest, stride);
  }
  return size;
}

}  // namespace lanework::host
