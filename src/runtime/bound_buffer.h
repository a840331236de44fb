#pragma once

#include <cstdint>

#include "ir/texture_descriptor.h"

namespace lanework::runtime {

/// The memory bound to a slot. It is at least as large as the variable's type, and at most
/// limits::kBindingBytes.
struct BoundBuffer {
  void* address = nullptr;
  uint64_t size = 0;
  uint64_t slack = 0;  ///< Bytes after it that are safe to load, if their values are then discarded.

  bool overlaps(const BoundBuffer& other) const {
    const auto begin = reinterpret_cast<uintptr_t>(address);
    const auto others = reinterpret_cast<uintptr_t>(other.address);
    return begin < others + other.size && others < begin + size;
  }

  /// The contents of the slot that follows a texture's.
  const ir::TextureDescriptor& descriptor() const {
    return *static_cast<const ir::TextureDescriptor*>(address);
  }
};

}  // namespace lanework::runtime
