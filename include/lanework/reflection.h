// What a module declares: plain data, for hosts that lay out their own buffers.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lanework/scalar_type.h"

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
  ScalarType scalar = ScalarType::Bool;  ///< Of a scalar, vector, matrix or atomic.
  uint64_t size = 0;                     ///< A run-time sized array counts one element.
  uint32_t align = 1;
  std::shared_ptr<const Type>
      element;          ///< A component, an array's element, a matrix's column (or row, if row-major).
  uint32_t count = 0;   ///< How many of those; 0 in a run-time sized array.
  uint64_t stride = 0;  ///< From one of those to the next.
  std::vector<Member> members;  ///< In the order of memory.
  /// Of a byte-address buffer: its words may hold anything, and its size need only be a multiple of 4, or
  /// of `align` if that is less.
  bool is_untyped = false;
  uint32_t widest_scalar = 4;  ///< Of such a buffer: 8 if the source accesses 64-bit scalars in it.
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
  uint32_t alignment = 4;   ///< What its address must be a multiple of, in the host's memory.
  uint64_t most_bytes = 0;  ///< The largest buffer that it takes.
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
  std::vector<uint32_t> bindings;            ///< Those that it uses, as indices into the module's.
  std::vector<uint32_t> overrides;           ///< Likewise.
};

}  // namespace lanework
