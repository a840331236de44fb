// What a module declares: plain data, for hosts that lay out their own buffers.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lanework/scalar_type.h"
#include "lanework/texture.h"

namespace lanework {

/// A type with its layout in memory. Sizes and offsets are in bytes.
struct Type {
  enum class Kind { Scalar, Vector, Matrix, Array, Struct, Atomic, Opaque };

  struct Member {
    std::string name;
    uint64_t offset = 0;
    std::shared_ptr<const Type> type;
  };

  Kind kind = Kind::Scalar;
  std::string name;                      ///< As the source's language spells it.
  ScalarType scalar = ScalarType::Bool;  ///< The scalar type of a scalar, vector, matrix or atomic.
  uint64_t size = 0;                     ///< A run-time sized array is counted as having one element.
  uint32_t align = 1;
  std::shared_ptr<const Type>
      /// The type of a vector's components, an array's elements or a matrix's columns (rows, if row-major).
      element;
  uint32_t count = 0;           ///< The number of elements; 0 for a run-time sized array.
  uint64_t stride = 0;          ///< The distance between consecutive elements.
  std::vector<Member> members;  ///< In order of offset.
  /// True for a byte-address buffer. Its words may hold any type, and its size need only be a multiple of 4,
  /// or of `align` if that is less.
  bool is_untyped = false;
  uint32_t widest_scalar = 4;  ///< 8 if the source accesses 64-bit scalars in a byte-address buffer.
};

/// A resource variable.
struct Binding {
  enum class Kind { Uniform, Storage, Handle };  ///< A handle is a texture or a sampler.

  std::string name;
  uint32_t group = 0;
  uint32_t binding = 0;
  Kind kind = Kind::Storage;
  bool writable = false;
  std::shared_ptr<const Type> type;
  uint32_t alignment = 4;   ///< The required alignment of its address in host memory.
  uint64_t most_bytes = 0;  ///< The size of the largest buffer that can be bound.
  std::optional<TextureType> texture;
  bool is_comparison = false;  ///< For a sampler.

  bool is_sampler() const { return kind == Kind::Handle && !texture; }
};

struct Override {
  std::string name;
  std::optional<uint32_t> id;
  ScalarType type = ScalarType::U32;
  bool has_default = false;
};

struct EntryPoint {
  enum class Stage { Compute, Vertex, Fragment };

  std::string name;
  Stage stage = Stage::Compute;
  std::array<uint32_t, 3> workgroup_size{};  ///< 0 where an override decides.
  std::vector<uint32_t> bindings;   ///< The bindings that it uses, as indices into `Module::bindings()`.
  std::vector<uint32_t> overrides;  ///< The overrides that it uses, as indices into `Module::overrides()`.
  bool is_called = false;           ///< Whether another function calls it, as HLSL allows.
};

}  // namespace lanework
