#include "front/hlsl/types.h"

#include <algorithm>

#include "base/fault.h"
#include "base/hlsl_words.h"
#include "front/hlsl/scope.h"
#include "ir/check_limits.h"

namespace lanework::hlsl {
namespace {

using Kind = Type::Kind;

Type sequence(Kind kind, const Type* element, uint32_t count, const ir::Type* held) {
  return {.kind = kind,
          .base = element->base,
          .element = element,
          .count = count,
          .scalars = element->scalars * count,
          .ir = held,
          .holds_resources = element->holds_resources};
}

}  // namespace

Scalar higher_rank(Scalar a, Scalar b) {
  using enum ScalarType;
  constexpr std::array kOrder{Bool, AbstractInt, I16, U16, I32, U32, I64, U64, AbstractFloat, F16, F32, F64};
  return std::ranges::find(kOrder, a) < std::ranges::find(kOrder, b) ? b : a;
}

Scalar common_base(Scalar a, Scalar b) {
  const Scalar higher = higher_rank(a, b);
  const Scalar lower = higher == a ? b : a;
  if (is_signed(higher) && is_unsigned(lower)) return unsigned_of(higher);  // Unlike in C.
  if (!is_abstract(higher) || is_abstract(lower)) return higher;
  return !is_float(higher) ? Scalar::I32 : bits_in(lower) == 64 ? Scalar::F64 : Scalar::F32;
}

std::string spell(std::string_view scalar, Shape shape) {
  if (shape.rows != 0) return fmt::format("{}{}x{}", scalar, shape.rows, shape.columns);
  return shape.columns != 0 ? fmt::format("{}{}", scalar, shape.columns) : std::string(scalar);
}

std::string name_of(BufferKind kind) {
  constexpr std::array kForms{"Structured",        "",        "ByteAddress", "AppendStructured",
                              "ConsumeStructured", "Constant"};
  return fmt::format("{}{}Buffer", kind.is_writable && kind.form < BufferForm::Append ? "RW" : "",
                     kForms[static_cast<size_t>(kind.form)]);
}

std::string name_of(ir::Dimension dimension, bool is_writable) {
  constexpr std::array kDimensions{"1D", "1DArray", "2D", "2DArray", "3D", "Cube", "CubeArray"};
  return fmt::format("{}Texture{}", is_writable ? "RW" : "", kDimensions[static_cast<size_t>(dimension)]);
}

std::string to_string(const Type* type) {
  std::string lengths;
  for (; type->is(Kind::Array); type = type->element) lengths += fmt::format("[{}]", type->count);
  if (type->is_numeric()) return spell(hlsl_name_of(type->base), type->shape) + lengths;
  if (type->is(Kind::Struct)) return std::string(type->name) + lengths;
  if (type->is(Kind::Void)) return "void";
  if (type->is(Kind::Sampler))
    return (type->is_comparison ? "SamplerComparisonState" : "SamplerState") + lengths;
  return (type->is(Kind::Buffer) ? name_of(type->buffer)
                                 : name_of(type->dimension, type->buffer.is_writable)) +
         (type->element ? fmt::format("<{}>", to_string(type->element)) : "") + lengths;
}

std::string key_of(const Type* type) {
  const Type* inner = type;
  while (inner->element) inner = inner->element;
  return fmt::format("{} {} {}", type->is(Kind::Struct) ? "" : to_string(type), inner->id,
                     type->is_row_major);
}

uint32_t distance_to_base(const Type* derived, const Type* base) {
  if (!derived->scope) return 0;
  const std::vector<Scope*>& bases = derived->scope->bases();
  const auto found = std::ranges::find(bases, base->scope);
  return found == bases.end() ? 0 : found - bases.begin() + 1;
}

bool holds_matrices(const Type* type) {
  return type->is(Kind::Array) ? holds_matrices(type->element) : type->is(Kind::Matrix);
}

const Type* Types::numeric(Scalar base, Shape shape) {
  const Type*& known = numeric_[static_cast<size_t>(base)][shape.rows][shape.columns];
  if (known) return known;
  const auto [rows, columns] = shape;
  Type type{.kind = Kind::Scalar, .base = base, .scalars = 1, .ir = ir::scalar_type(base)};
  if (rows != 0) {
    const Type* row = vector(base, columns);
    const bool is_native = is_float(base) && rows > 1 && columns > 1;
    type = sequence(Kind::Matrix, row, rows,
                    is_native ? ir::matrix_type(base, rows, columns) : table_.array(row->ir, rows));
  } else if (columns != 0) {
    type = sequence(Kind::Vector, numeric(base), columns,
                    columns > 1 ? ir::vector_type(base, columns) : type.ir);
  }
  type.shape = shape;
  return known = add(std::move(type));
}

const Type* Types::array(const Type* element, uint32_t count, Span span) {
  const Type*& known = arrays_[{element, count}];
  if (!known) known = add(sequence(Kind::Array, element, count, table_.array(element->ir, count)));
  ir::check_type_size(known->ir, span);
  return known;
}

const Type* Types::structure(std::string_view name, std::vector<Member> members, Scope* scope, Span span,
                             uint32_t id) {
  Type type{.kind = Kind::Struct,
            .count = static_cast<uint32_t>(members.size()),
            .name = name,
            .scope = scope,
            .id = id};
  std::vector<ir::Member> held;
  for (const Member& member : members) {
    held.push_back({std::string(member.name), member.type->ir});
    type.scalars += member.fields.empty() ? member.type->scalars : member.fields.size();
    type.holds_resources |= member.type->holds_resources;
  }
  if (held.empty()) held.push_back({"unused", ir::scalar_type(Scalar::U32)});  // The IR has no empty structs.
  type.ir = table_.structure(std::string(name), std::move(held));
  type.members = std::move(members);
  ir::check_type_size(type.ir, span);
  return add(std::move(type));
}

const Type* Types::result_of_frexp(const Type* operand) {
  const Type*& known = frexp_results_[operand];
  if (known) return known;
  std::vector<Member> members{{.name = "fract", .type = operand},
                              {.name = "exp", .type = with_base(operand, Scalar::I32)}};
  return known = structure("__frexp_result", std::move(members), nullptr, {});
}

const Type* Types::buffer(BufferKind kind, const Type* element, bool is_row_major) {
  return resource({.kind = Kind::Buffer, .element = element, .buffer = kind, .is_row_major = is_row_major});
}

const Type* Types::texture(ir::Dimension dimension, bool is_writable, const Type* element) {
  return resource({.kind = Kind::Texture,
                   .element = element,
                   .buffer = {.is_writable = is_writable},
                   .dimension = dimension});
}

const Type* Types::sampler(bool is_comparison) {
  return resource({.kind = Kind::Sampler, .is_comparison = is_comparison});
}

const Type* Types::resource(Type type) {
  type.scalars = 1;
  type.ir = ir::scalar_type(Scalar::U32);
  type.holds_resources = true;
  const Type*& known = resources_[key_of(&type)];
  if (!known) known = add(std::move(type));
  return known;
}

}  // namespace lanework::hlsl
