#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "front/hlsl/ast.h"
#include "ir/type.h"

namespace lanework::hlsl {

class Scope;

/// Returns the scalar type with the higher rank in the usual arithmetic conversions.
Scalar higher_rank(Scalar a, Scalar b);
/// Returns the common scalar type of two operands. An unsuffixed literal is abstract, and adapts to the other
/// operand.
Scalar common_base(Scalar a, Scalar b);

/// A scalar has neither rows nor columns, and a vector no rows.
struct Shape {
  uint32_t rows = 0;
  uint32_t columns = 0;

  bool operator==(const Shape&) const = default;
};

/// Returns a type name such as `float`, `float3` or `float3x4`.
std::string spell(std::string_view scalar, Shape shape);

/// A `ConstantBuffer` has a type of its own only as the element of an array.
enum class BufferForm : uint8_t { Structured, Typed, ByteAddress, Append, Consume, Constant };

struct BufferKind {
  BufferForm form = BufferForm::Structured;
  bool is_writable = false;
};
std::string name_of(BufferKind kind);
std::string name_of(ir::Dimension dimension, bool is_writable);

struct Type;

struct BitField {
  std::string_view name;
  const Type* type = nullptr;
  uint32_t shift = 0;
  uint32_t width = 0;
};

struct Member {
  std::string_view name;
  Span span;
  const Type* type = nullptr;
  bool is_row_major = false;
  ast::Name semantic;
  std::optional<uint32_t> offset;  ///< The byte offset given by `packoffset`, if any.
  bool is_base = false;            ///< Whether it stands for the struct that this one inherits from.
  std::vector<BitField> fields;    ///< If there are any, it is the unsigned integer that holds them.
};

/// Types are interned: equal types are equal pointers.
struct Type {
  enum class Kind : uint8_t { Scalar, Vector, Matrix, Array, Struct, Buffer, Texture, Sampler, Void };

  Kind kind = Kind::Void;
  Scalar base = Scalar::Bool;
  Shape shape;
  const Type* element = nullptr;  ///< A component, a row, or an element of an array or a resource.
  uint32_t count = 0;             ///< The number of those elements, or of struct members.
  uint64_t scalars = 0;
  /// The IR type of a value. A matrix's rows are the columns of an IR matrix, or the elements of an array if
  /// the IR has no such matrix type. A one-component vector is a scalar. A *resource* is a buffer, a texture
  /// or a sampler, and its value is a u32 that numbers it among those of the source, or 0 for none.
  const ir::Type* ir = nullptr;
  bool holds_resources = false;  ///< Whether it is one, or has one as a part.
  BufferKind buffer;             ///< A texture has its `is_writable` too.
  ir::Dimension dimension = ir::Dimension::D2;
  bool is_comparison = false;  ///< For a sampler.
  bool is_row_major = false;   ///< For a buffer of matrices, their order.
  std::string_view name;       ///< For a struct.
  std::vector<Member> members;
  Scope* scope = nullptr;  ///< For a struct, the scope of its members and methods.
  uint32_t id = 0;         ///< For a struct, that of its declaration.

  bool is(Kind k) const { return kind == k; }
  bool is_numeric() const { return kind <= Kind::Matrix; }
  bool is_resource() const { return kind >= Kind::Buffer && kind <= Kind::Sampler; }
  /// Whether memory can hold it.
  bool is_data() const { return kind <= Kind::Struct && !holds_resources; }
  const Type* part(uint32_t index) const { return kind == Kind::Struct ? members[index].type : element; }
};

/// The type as HLSL spells it.
std::string to_string(const Type* type);
/// Returns text that tells a type from all others, and is the same in each pass over the source.
std::string key_of(const Type* type);
/// Returns a number that grows with the steps of inheritance from a struct to its base, or 0 if it is none.
uint32_t distance_to_base(const Type* derived, const Type* base);
inline bool derives_from(const Type* derived, const Type* base) {
  return distance_to_base(derived, base) != 0;
}
/// Whether it is a matrix or an array of them, to which a packing order applies.
bool holds_matrices(const Type* type);

class Types {
 public:
  explicit Types(ir::TypeTable& table) : table_(table) {}

  ir::TypeTable& table() const { return table_; }

  const Type* void_type() const { return &void_; }
  const Type* numeric(Scalar base, Shape shape = {});
  const Type* vector(Scalar base, uint32_t count) { return numeric(base, {0, count}); }
  const Type* with_base(const Type* type, Scalar base) { return numeric(base, type->shape); }
  // These two throw an error at `span` if the type exceeds the size or nesting limit.
  const Type* array(const Type* element, uint32_t count, Span span);
  const Type* structure(std::string_view name, std::vector<Member> members, Scope* scope, Span span,
                        uint32_t id = 0);
  /// Returns the result struct of Op::Frexp.
  const Type* result_of_frexp(const Type* operand);
  const Type* buffer(BufferKind kind, const Type* element, bool is_row_major);
  const Type* texture(ir::Dimension dimension, bool is_writable, const Type* element);
  const Type* sampler(bool is_comparison);

 private:
  const Type* resource(Type type);
  const Type* add(Type type) { return &types_.emplace_back(std::move(type)); }

  ir::TypeTable& table_;
  Type void_;
  std::deque<Type> types_;
  std::array<std::array<std::array<const Type*, 5>, 5>, kScalars.size()> numeric_{};
  std::map<std::pair<const Type*, uint32_t>, const Type*> arrays_;
  std::map<const Type*, const Type*> frexp_results_;
  std::map<std::string, const Type*> resources_;
};

}  // namespace lanework::hlsl
