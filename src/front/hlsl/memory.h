// Lvalues, loads and stores. A variable outside any buffer uses the IR's own layout. A buffer is accessed
// through the mirror of its layout (see layout.h) or, if it has none, as a plain array of 32-bit or 16-bit
// integers.
#pragma once

#include <array>
#include <span>

#include "front/hlsl/emitter.h"
#include "front/hlsl/layout.h"
#include "ir/textures.h"

namespace lanework::hlsl {

struct Address {
  const Type* type = nullptr;
  ir::Value* pointer = nullptr;
  const Layout* layout = nullptr;  ///< Null unless the address is in a buffer.
  // These are set only for an address in a plain array. `pointer` then points to the whole array.
  ir::Value* offset = nullptr;  ///< In bytes.
  ir::Value* index = nullptr;   ///< `offset` in array elements.
  uint32_t displacement = 0;    ///< A constant byte offset to add.
  /// Set for a texel, whose texture `pointer` then points to.
  std::shared_ptr<const ir::TextureCall> texel;
};

/// A swizzle component: it selects one scalar of a scalar, a vector or a matrix.
struct SwizzleComponent {
  ir::Value* row = nullptr;
  ir::Value* column = nullptr;

  bool operator==(const SwizzleComponent&) const = default;
};

/// An lvalue: the value at an address, or a swizzle of up to four of its scalars.
struct Place {
  Address address;
  std::array<SwizzleComponent, 4> components{};
  uint32_t component_count = 0;

  explicit operator bool() const { return address.pointer; }
  ir::Space space() const { return address.pointer->type->space; }
  bool is_writable() const { return address.pointer->type->access != ir::AccessMode::Read; }
  bool is_in_resource() const { return address.layout || address.texel; }
  /// Whether other threads may write it.
  bool is_shared() const { return is_writable() && (is_in_resource() || space() == ir::Space::Workgroup); }
};

/// Returns the address at a byte offset in a plain array.
Address plain_address(Emitter& emit, ir::Value* array, ir::Value* offset, const Layout* layout);
/// Returns the address of an element of a structured or typed buffer, whose `ir` is a pointer.
Address element_address(Emitter& emit, Layouts& layouts, const Value& buffer, ir::Value* index);

/// Returns the lvalue of a struct member, an array element, a matrix row or a vector component.
Place part_of(Emitter& emit, const Place& whole, ir::Value* index);
Place swizzle(Emitter& emit, const Place& whole, std::span<const SwizzleComponent> components);
Value swizzle(Emitter& emit, const Value& whole, std::span<const SwizzleComponent> components);

Value load(Emitter& emit, const Place& place);
/// `value` must already have the type of `place`.
void store(Emitter& emit, const Place& place, const Value& value);
ir::Value* pointer_for_atomic(Emitter& emit, Address address);

}  // namespace lanework::hlsl
