// Where HLSL puts a value's parts in a buffer, and the IR types that put them in the same places.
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
  Tight,  ///< Of structured and byte-address buffers: everything is aligned to its scalars.
  Rows,   ///< Of constant buffers: in rows of 16 bytes.
};

constexpr uint32_t kRowBytes = 16;

/// Its parts are the type's, except that a column-major matrix has its columns.
struct Layout {
  struct Field {
    uint64_t offset = 0;
    const Layout* layout = nullptr;
  };

  const Type* type = nullptr;
  uint64_t size = 0;  ///< In rows, it leaves out the padding at the end, which the next member may use.
  uint32_t align = 1;
  uint32_t count = 0;
  uint64_t stride = 0;
  const Layout* element = nullptr;
  std::vector<Field> fields;
  bool is_transposed = false;  ///< Whether it is a column-major matrix.
  bool is_in_order = true;     ///< Whether it holds none.

  Field part(uint32_t index) const { return element ? Field{index * stride, element} : fields[index]; }
};

class Layouts {
 public:
  explicit Layouts(Types& types) : types_(types) {}

  /// The order applies to a matrix or an array of them. A member has its own.
  const Layout* of(const Type* type, Packing packing, bool is_row_major);

  /// An IR type with the same parts in the same places. A vector that is not aligned as the IR's are is an
  /// array, and a bool a u32; an element that needs padding is inside a struct. Null
  /// if members are out of order, or one lies in the padding of another. Neither happens in a tight layout.
  const ir::Type* mirror(const Layout* layout, Packing packing);

  /// For hosts.
  std::shared_ptr<const lanework::Type> reflect(const Layout* layout);

 private:
  static Layout sequence(const Type* type, const Layout* element, uint32_t count, Packing packing);
  Layout structure(const Type* type, Packing packing);

  /// What a mirror can count on.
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
