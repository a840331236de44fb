#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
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

enum class BufferForm : uint8_t { Structured, Typed, ByteAddress };

struct BufferKind {
  BufferForm form = BufferForm::Structured;
  bool is_writable = false;
};
std::string name_of(BufferKind kind);

struct Type;

struct Member {
  std::string_view name;
  Span span;
  const Type* type = nullptr;
  bool is_row_major = false;
  ast::Name semantic;
  std::optional<uint32_t> offset;  ///< The byte offset given by `packoffset`, if any.
};

/// Types are interned: equal types are equal pointers.
struct Type {
  enum class Kind : uint8_t { Scalar, Vector, Matrix, Array, Struct, Buffer, Void };

  Kind kind = Kind::Void;
  Scalar base = Scalar::Bool;
  Shape shape;
  const Type* element = nullptr;  ///< A component, a row, or an element of an array or a buffer.
  uint32_t count = 0;             ///< The number of those elements, or of struct members.
  uint64_t scalars = 0;
  /// The IR type of a value. A matrix's rows are the columns of an IR matrix, or the elements of an array if
  /// the IR has no such matrix type. A one-component vector is a scalar.
  const ir::Type* ir = nullptr;
  BufferKind buffer;
  bool is_row_major = false;  ///< For a buffer of matrices, their order.
  std::string_view name;      ///< For a struct.
  std::vector<Member> members;
  Scope* scope = nullptr;  ///< For a struct, the scope of its members and methods.

  bool is(Kind k) const { return kind == k; }
  bool is_numeric() const { return kind <= Kind::Matrix; }
  bool is_value() const { return kind <= Kind::Struct; }
  const Type* part(uint32_t index) const { return kind == Kind::Struct ? members[index].type : element; }
};

/// The type as HLSL spells it.
std::string to_string(const Type* type);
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
  const Type* structure(std::string_view name, std::vector<Member> members, Scope* scope, Span span);
  /// Returns the result struct of Op::Frexp.
  const Type* result_of_frexp(const Type* operand);
  const Type* buffer(BufferKind kind, const Type* element, bool is_row_major);

 private:
  const Type* add(Type type) { return &types_.emplace_back(std::move(type)); }

  ir::TypeTable& table_;
  Type void_;
  std::deque<Type> types_;
  std::array<std::array<std::array<const Type*, 5>, 5>, kScalars.size()> numeric_{};
  std::map<std::pair<const Type*, uint32_t>, const Type*> arrays_;
  std::map<const Type*, const Type*> frexp_results_;
  std::map<std::tuple<BufferForm, bool, const Type*, bool>, const Type*> buffers_;
};

}  // namespace lanework::hlsl
