#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/scalar.h"
#include "base/texel_format.h"
#include "lanework/texture.h"

namespace lanework::ir {

/// `Constant` holds the look-up tables that passes make from indexed constants.
enum class Space : uint8_t { Function, Private, Workgroup, Uniform, Storage, Constant, Handle };
std::string_view name_of(Space space);

enum class AccessMode : uint8_t { Read, Write, ReadWrite };

using Dimension = TextureType::Dimension;

/// What the type of a texture says.
struct Texture {
  enum class Family : uint8_t { Sampled, Depth, Storage, External };

  Family family = Family::Sampled;
  Dimension dimension = Dimension::D2;
  bool is_multisampled = false;
  Scalar scalar = Scalar::F32;
  AccessMode access = AccessMode::Read;
  const TexelFormat* format = nullptr;  ///< Only for a storage texture.

  bool is_cube() const { return dimension == Dimension::Cube || dimension == Dimension::CubeArray; }
  bool is_arrayed() const {
    return dimension == Dimension::D1Array || dimension == Dimension::D2Array ||
           dimension == Dimension::CubeArray;
  }
  /// How many extents it has, not counting layers.
  uint32_t axes() const { return dimension <= Dimension::D1Array ? 1 : dimension == Dimension::D3 ? 3 : 2; }
  /// How many coordinates a sample takes, not counting the layer.
  uint32_t coordinates() const { return is_cube() ? 3 : axes(); }
  /// Its name without template arguments, such as "texture_storage_2d".
  std::string keyword() const;
  /// The format that is assumed where no texture is bound.
  const TexelFormat& usual_format() const;
};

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
  std::vector<uint32_t> shape;     ///< The extents of a tile, outermost first.
  std::optional<Texture> texture;  ///< An opaque type without one is a sampler.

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

/// A scalar if the count is 1, and otherwise a vector.
const Type* numbers_type(Scalar scalar, uint32_t count);
const Type* sampler_type(bool is_comparison);
const Type* texture_type(const Texture& texture);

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
  /// Lays the members out. Every call makes a distinct type.
  const Type* structure(std::string name, std::vector<Member> members);

 private:
  const Type* intern(Type type);

  using Key = std::tuple<Type::Kind, const Type*, uint32_t, Space, AccessMode, std::string>;
  std::deque<Type> types_;
  std::map<Key, const Type*> interned_;
};

}  // namespace lanework::ir
