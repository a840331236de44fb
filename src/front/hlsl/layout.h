// HLSL's buffer packing rules, and the IR types ("mirrors") that reproduce the resulting layouts.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "front/hlsl/types.h"
#include "lanework/reflection.h"

namespace lanework::hlsl {

enum class Packing : uint8_t {
  Tight,  ///< Structured and byte-address buffers: everything has scalar alignment.
  Rows,   ///< Constant buffers: members are packed into 16-byte rows.
};

constexpr uint32_t kRowBytes = 16;
/// The size limit of a constant buffer, which keeps 32-bit offsets into it far from overflow.
constexpr uint64_t kConstantBufferBytes = 1 << 30;

/// The memory layout of a type. Its parts are those of the type, except that the parts of a column-major
/// matrix are its columns.
struct Layout {
  struct Field {
    uint64_t offset = 0;
    const Layout* layout = nullptr;
  };

  const Type* type = nullptr;
  uint64_t size = 0;  ///< With Packing::Rows, excludes trailing padding, which the next member may use.
  uint32_t align = 1;
  uint32_t count = 0;
  uint64_t stride = 0;
  const Layout* element = nullptr;
  std::vector<Field> fields;
  bool is_transposed = false;  ///< Whether it is a column-major matrix.
  bool is_in_order = true;     ///< Whether it contains no column-major matrix.

  Field part(uint32_t index) const { return element ? Field{index * stride, element} : fields[index]; }
};

class Layouts {
 public:
  explicit Layouts(Types& types) : types_(types) {}

  /// Returns a type's layout. `is_row_major` applies to a matrix or an array of matrices; each struct member
  /// has its own order.
  const Layout* of(const Type* type, Packing packing, bool is_row_major);

  /// Returns an IR type with the same parts at the same offsets. A vector that lacks the IR's vector
  /// alignment becomes an array, a bool becomes a u32, and an element that needs padding is wrapped in a
  /// struct. Returns null if members are out of order or one lies in another's padding, which cannot happen
  /// in a tight layout.
  const ir::Type* mirror(const Layout* layout, Packing packing);

  /// Returns the layout as a reflection type of the public API.
  std::shared_ptr<const lanework::Type> reflect(const Layout* layout);

 private:
  static Layout sequence(const Type* type, const Layout* element, uint32_t count, Packing packing);
  Layout structure(const Type* type, Packing packing);

  /// The alignment that a mirror is guaranteed, and the number of bytes available to it.
  struct Room {
    uint64_t align;
    uint64_t size;
    bool must_fill;  ///< Whether a struct is padded to that size.

    auto operator<=>(const Room&) const = default;
  };
  const ir::Type* mirror(const Layout* layout, Room room);
  const ir::Type* mirror_sequence(const Layout* layout, Room room);
  const ir::Type* mirror_structure(const Layout* layout, Room room);

  Types& types_;
  std::deque<Layout> layouts_;
  std::map<std::tuple<const Type*, Packing, bool>, const Layout*> known_;
  std::map<std::pair<const Layout*, Room>, const ir::Type*> mirrors_;
  std::map<const ir::Type*, const ir::Type*> padded_;
  std::map<const Layout*, std::shared_ptr<const lanework::Type>> reflected_;
};

constexpr uint64_t round_up(uint64_t size, uint64_t align) { return (size + align - 1) / align * align; }

}  // namespace lanework::hlsl
