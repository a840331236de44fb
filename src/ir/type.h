#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/scalar.h"

namespace lanework::ir {

/// `Constant` holds the look-up tables that passes make from indexed constants.
enum class Space : uint8_t { Function, Private, Workgroup, Uniform, Storage, Constant, Handle };
std::string_view name_of(Space space);

enum class AccessMode : uint8_t { Read, Write, ReadWrite };

struct Type;

struct Member {
  std::string name;
  const Type* type = nullptr;
  uint64_t offset = 0;
  uint32_t align = 0;  ///< In the input to `TypeTable::structure`, 0 means the type's own alignment.
  uint64_t size = 0;   ///< Likewise, 0 means the type's own size.
};

/// A type with its memory layout, by WGSL's rules. Types are interned: equal types are equal pointers.
struct Type {
  enum class Kind : uint8_t { Scalar, Vector, Matrix, Array, Struct, Atomic, Pointer, Opaque, Tile, Token };

  Kind kind = Kind::Scalar;
  Scalar scalar = Scalar::Bool;  ///< The component type of a scalar, vector, matrix or atomic.
  const Type* element =
      nullptr;         ///< A component, a column, an array's element, an atomic's value, a pointee.
  uint32_t count = 0;  ///< Components, columns, elements (0 if run-time sized) or members.
  uint32_t align = 1;
  uint64_t size = 0;              ///< A run-time sized array counts one element. Saturates at 2^62.
  uint64_t stride = 0;            ///< Bytes between consecutive components, columns or elements.
  uint64_t scalars = 0;           ///< How many scalars a value holds, counted as `size` is.
  uint64_t words = 0;             ///< The same, with each 64-bit scalar counted twice.
  ScalarSet made_of = 0;          ///< The types of those scalars.
  uint32_t depth = 0;             ///< How deeply composites nest in it.
  Space space = Space::Function;  ///< Only for pointers.
  AccessMode access = AccessMode::ReadWrite;  ///< Only for pointers.
  /// The name of a struct or an opaque type, or of the override that gives an array's count.
  std::string name;
  std::vector<Member> members;
  std::vector<uint32_t> shape;  ///< The extents of a tile, outermost first.

  bool is(Kind k) const { return kind == k; }
  bool is_scalar() const { return kind == Kind::Scalar; }
  bool is_runtime_array() const { return kind == Kind::Array && count == 0; }
  uint32_t rows() const { return element->count; }

  /// The type and byte offset of a composite's part.
  const Type* part(uint32_t index) const { return kind == Kind::Struct ? members[index].type : element; }
  uint64_t offset_of(uint32_t index) const {
    return kind == Kind::Struct ? members[index].offset : index * stride;
  }
};

// These belong to no table and live for ever.
const Type* scalar_type(Scalar scalar);
const Type* vector_type(Scalar scalar, uint32_t count);
const Type* matrix_type(Scalar scalar, uint32_t columns, uint32_t rows);

/// Each extent must be a power of two, and their product at most limits::kTileElements. With no axes, it is
/// the scalar type.
const Type* tile_type(Scalar scalar, const std::vector<uint32_t>& shape);
/// A token holds no data. It orders the memory accesses of a tile kernel.
const Type* token_type();
/// A scalar, vector, matrix or tile of the same shape, made of another scalar.
const Type* with_scalar(const Type* shape, Scalar scalar);

/// Whether `tile_type` accepts a shape.
bool is_tile_shape(const std::vector<uint32_t>& shape);

/// The run-time sized array that a type is or ends in.
struct RuntimeArray {
  const Type* type = nullptr;  ///< Null if there is none.
  uint64_t offset = 0;
};
RuntimeArray runtime_array_of(const Type* type);

/// The type as WGSL spells it.
std::string to_string(const Type* type);

/// Owns the types that are built from others.
class TypeTable {
 public:
  TypeTable() = default;
  TypeTable(TypeTable&&) noexcept = default;
  TypeTable& operator=(TypeTable&&) noexcept = default;

  /// A count of 0 makes a run-time sized array.
  const Type* array(const Type* element, uint32_t count);
  /// An array whose count is not known until overrides are; it is laid out as one element. For type checking
  /// only.
  const Type* override_sized_array(const Type* element, std::string count_name);
  const Type* atomic(Scalar scalar);
  const Type* pointer(Space space, const Type* pointee, AccessMode access = AccessMode::ReadWrite);
  /// A texture or a sampler, which is known by its spelling alone.
  const Type* opaque(std::string name);
  /// Lays the members out. Every call makes a distinct type.
  const Type* structure(std::string name, std::vector<Member> members);

 private:
  const Type* intern(Type type);

  using Key = std::tuple<Type::Kind, const Type*, uint32_t, Space, AccessMode, std::string>;
  std::deque<Type> types_;
  std::map<Key, const Type*> interned_;
};

}  // namespace lanework::ir
