// Loads and stores. A variable of the kernel's own holds its value as the IR does. A buffer is reached
// through the mirror of its layout or, if it has none, as a plain array of words or of halves.
#pragma once

#include <array>
#include <span>

#include "front/hlsl/emitter.h"
#include "front/hlsl/layout.h"

namespace lanework::hlsl {

struct Address {
  const Type* type = nullptr;
  ir::Value* pointer = nullptr;
  const Layout* layout = nullptr;  ///< In a buffer.
  // In a plain array, which `pointer` then points to:
  ir::Value* offset = nullptr;  ///< In bytes.
  ir::Value* index = nullptr;   ///< The same, in elements.
  uint32_t displacement = 0;    ///< Further bytes.
};

/// One scalar of a scalar, a vector or a matrix.
struct Pick {
  ir::Value* row = nullptr;
  ir::Value* column = nullptr;

  bool operator==(const Pick&) const = default;
};

/// What can be assigned to: a value at an address, or up to four of its scalars.
struct Place {
  Address address;
  std::array<Pick, 4> picks{};
  uint32_t pick_count = 0;

  explicit operator bool() const { return address.pointer; }
  ir::Space space() const { return address.pointer->type->space; }
  bool is_writable() const { return address.pointer->type->access != ir::AccessMode::Read; }
  /// Whether other threads may write it.
  bool is_shared() const { return is_writable() && (address.layout || space() == ir::Space::Workgroup); }
};

/// Where a byte offset leads in a plain array.
Address plain_address(Emitter& emit, ir::Value* array, ir::Value* offset, const Layout* layout);
/// An element of a structured or typed buffer.
Address element_address(Emitter& emit, Layouts& layouts, const Value& buffer, ir::Value* index);

/// A member, an element, a row or a component.
Place part_of(Emitter& emit, const Place& whole, ir::Value* index);
Place swizzle(Emitter& emit, const Place& whole, std::span<const Pick> picks);
Value swizzle(Emitter& emit, const Value& whole, std::span<const Pick> picks);

Value load(Emitter& emit, const Place& place);
/// The value has the place's type.
void store(Emitter& emit, const Place& place, const Value& value);
ir::Value* pointer_for_atomic(Emitter& emit, Address address);

}  // namespace lanework::hlsl
