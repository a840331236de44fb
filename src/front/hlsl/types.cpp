#include "front/hlsl/types.h"

#include <algorithm>

#include "base/fault.h"
#include "base/limits.h"

namespace lanework::hlsl {
namespace {

using ir::Scalar;
using Kind = Type::Kind;

Type sequence(Kind kind, const Type* element, uint32_t count, const ir::Type* held) {
  return {.kind = kind,
          .base = element->base,
          .element = element,
          .count = count,
          .scalars = element->scalars * count,
          .has_16_bit_scalars = element->has_16_bit_scalars,
          .has_32_bit_scalars = element->has_32_bit_scalars,
          .ir = held};
}

void check_limits(const Type& type, Span span) {
  if (type.ir->depth > limits::kNesting) throw too_deep(span, "types");
  if (type.ir->size >= limits::kBindingBytes)
    throw Fault(span, "'{}' passes the limit of {} GiB for a type", to_string(&type),
                limits::kBindingBytes >> 30);
}

}  // namespace

Scalar held_as(Base base) {
  constexpr std::array kScalars{Scalar::Bool, Scalar::AbstractInt,   Scalar::I32, Scalar::U32, Scalar::I32,
                                Scalar::U32,  Scalar::AbstractFloat, Scalar::F16, Scalar::F32};
  return kScalars[static_cast<size_t>(base)];
}

Base base_of(Scalar scalar) {
  constexpr std::array kBases{Base::Bool, Base::Int,        Base::Uint,        Base::Float,
                              Base::Half, Base::LiteralInt, Base::LiteralFloat};
  return kBases[static_cast<size_t>(scalar)];
}

Base common_base(Base a, Base b) {
  const Base higher = std::max(a, b);
  if (higher == Base::Int && std::min(a, b) == Base::Uint16) return Base::Uint;  // Unlike in C.
  if (!is_literal(higher) || is_literal(std::min(a, b))) return higher;
  return is_float(higher) ? Base::Float : Base::Int;
}

std::string spell(std::string_view scalar, Shape shape) {
  if (shape.rows != 0) return fmt::format("{}{}x{}", scalar, shape.rows, shape.columns);
  return shape.columns != 0 ? fmt::format("{}{}", scalar, shape.columns) : std::string(scalar);
}

std::string name_of(BufferKind kind) {
  constexpr std::array kForms{"Structured", "", "ByteAddress"};
  return fmt::format("{}{}Buffer", kind.is_writable ? "RW" : "", kForms[static_cast<size_t>(kind.form)]);
}

std::string to_string(const Type* type) {
  constexpr std::array kScalars{"bool", "int",   "int16_t", "uint16_t", "int",
                                "uint", "float", "half",    "float"};
  std::string lengths;
  for (; type->is(Kind::Array); type = type->element) lengths += fmt::format("[{}]", type->count);
  if (type->is_numeric()) return spell(kScalars[static_cast<size_t>(type->base)], type->shape) + lengths;
  if (type->is(Kind::Struct)) return std::string(type->name) + lengths;
  if (type->is(Kind::Void)) return "void";
  return name_of(type->buffer) + (type->element ? fmt::format("<{}>", to_string(type->element)) : "");
}

bool holds_matrices(const Type* type) {
  return type->is(Kind::Array) ? holds_matrices(type->element) : type->is(Kind::Matrix);
}

const Type* Types::numeric(Base base, Shape shape) {
  const Type*& known = numeric_[static_cast<size_t>(base)][shape.rows][shape.columns];
  if (known) return known;
  const Scalar scalar = held_as(base);
  const auto [rows, columns] = shape;
  Type type{.kind = Kind::Scalar,
            .base = base,
            .scalars = 1,
            .has_16_bit_scalars = size_of(base) == 2,
            .has_32_bit_scalars = size_of(base) == 4,
            .ir = ir::scalar_type(scalar)};
  if (rows != 0) {
    const Type* row = vector(base, columns);
    const bool is_native = is_float(base) && rows > 1 && columns > 1;
    type = sequence(Kind::Matrix, row, rows,
                    is_native ? ir::matrix_type(scalar, rows, columns) : table_.array(row->ir, rows));
  } else if (columns != 0) {
    type = sequence(Kind::Vector, numeric(base), columns,
                    columns > 1 ? ir::vector_type(scalar, columns) : type.ir);
  }
  type.shape = shape;
  return known = add(std::move(type));
}

const Type* Types::array(const Type* element, uint32_t count, Span span) {
  const Type*& known = arrays_[{element, count}];
  if (!known) known = add(sequence(Kind::Array, element, count, table_.array(element->ir, count)));
  check_limits(*known, span);
  return known;
}

const Type* Types::structure(std::string_view name, std::vector<Member> members, Scope* scope, Span span) {
  Type type{
      .kind = Kind::Struct, .count = static_cast<uint32_t>(members.size()), .name = name, .scope = scope};
  std::vector<ir::Member> held;
  for (const Member& member : members) {
    held.push_back({std::string(member.name), member.type->ir});
    type.scalars += member.type->scalars;
    type.has_16_bit_scalars |= member.type->has_16_bit_scalars;
    type.has_32_bit_scalars |= member.type->has_32_bit_scalars;
  }
  if (held.empty()) held.push_back({"unused", ir::scalar_type(Scalar::U32)});  // The IR has no empty structs.
  type.ir = table_.structure(std::string(name), std::move(held));
  type.members = std::move(members);
  check_limits(type, span);
  return add(std::move(type));
}

const Type* Types::result_of_frexp(const Type* operand) {
  const Type*& known = frexp_results_[operand];
  if (known) return known;
  std::vector<Member> members{{.name = "fract", .type = operand},
                              {.name = "exp", .type = with_base(operand, Base::Int)}};
  return known = structure("__frexp_result", std::move(members), nullptr, {});
}

const Type* Types::buffer(BufferKind kind, const Type* element, bool is_row_major) {
  const Type*& known = buffers_[{kind.form, kind.is_writable, element, is_row_major}];
  if (!known)
    known = add({.kind = Kind::Buffer, .element = element, .buffer = kind, .is_row_major = is_row_major});
  return known;
}

}  // namespace lanework::hlsl
