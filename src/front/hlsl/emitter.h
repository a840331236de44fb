// Values with HLSL's types, and its conversions and operators on them, made as IR. What is constant is
// folded.
#pragma once

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "base/fault.h"
#include "front/hlsl/types.h"
#include "ir/builder.h"

namespace lanework::hlsl {

struct Value {
  const Type* type = nullptr;
  ir::Value* ir = nullptr;  ///< Of a buffer, the pointer to its array. Null for void.
  Span span;

  Scalar base() const { return type->base; }
  bool is_constant() const { return ir && ir->is_constant(); }
};

using Values = std::vector<Value>;

/// How poor a match an implicit conversion is, from 0 for none; nothing if there is no such conversion.
std::optional<uint32_t> conversion_rank(const Type* from, const Type* to);

class Emitter {
 public:
  Emitter(Types& table, ir::Module& module, ir::Block& block) : types(table), builder(module, block) {}

  Types& types;
  ir::Builder builder;
  std::vector<Diagnostic> warnings;

  /// Gives its span to the instructions and values that are made from now on. Refuses to go on past too many.
  Emitter& at(Span span);
  Span span() const { return builder.origin.span; }
  void warn(Fault fault);

  /// What `make` gives, while instructions go to another block.
  template <typename Make>
  auto inside(ir::Block& block, Make make) {
    struct Return {
      ir::Builder& builder;
      ir::Block& outer;
      ~Return() { builder.move_to(outer); }
    } const back{builder, builder.block()};
    builder.move_to(block);
    return make();
  }
  /// Likewise, for code that is checked but never runs.
  template <typename Make>
  auto aside(Make make) {
    ir::Block unused;
    return inside(unused, make);
  }

  Value nothing() const { return {types.void_type(), nullptr, span()}; }
  Value constant(const Type* type, const ir::Constant& constant) const;
  Value number(Scalar base, double number) const;
  Value zero(const Type* type) const;

  /// Any instruction with one result.
  ir::Value* apply(ir::Op op, const ir::Type* result, ir::Values operands);
  /// For the u32s of addresses.
  ir::Value* apply(ir::Op op, ir::Value* left, uint64_t right);
  /// On matrices it goes row by row, unless the operation is one on whole matrices.
  Value apply(ir::Op op, const Type* result, const Values& operands);
  /// The operands that are not scalars have the result's shape. `make` is never given a matrix.
  Value by_rows(const Type* result, const Values& operands,
                const std::function<Value(const Type*, const Values&)>& make);

  // Composites.

  Value part(const Value& whole, ir::Value* index);
  Value part(const Value& whole, uint32_t index) { return part(whole, builder.u32(index)); }
  Value assemble(const Type* type, const Values& parts);
  template <typename Make>
  Value generate(const Type* type, Make make_part) {
    count_parts(type);
    Values parts;
    parts.reserve(type->count);
    for (uint32_t i = 0; i < type->count; ++i) parts.push_back(make_part(i));
    return assemble(type, parts);
  }
  /// Fills a type with the first scalars of the items, in order, however they are grouped.
  Value gather(const Type* type, Values items);
  Value transpose(const Value& matrix);
  /// Counts a value that is taken apart against the limit on those.
  void count_parts(const Type* type);

  // Conversions. Those that can fail throw a CompileError at the value's span.

  Value with_base(const Value& value, Scalar base);
  /// A literal as what it is when it meets nothing.
  Value concrete(const Value& value);
  Value convert(const Value& value, const Type* to);
  Value cast(const Value& value, const Type* to);
  /// The type that the operands of `what`, an operator or a function, are brought to.
  const Type* common_type(const Values& operands, std::string_view what);
  /// Likewise, for one operand.
  static void require_number(const Value& operand, std::string_view what);

  // Operators.

  Value binary(ir::Op op, std::string_view symbol, Value left, Value right);
  Value unary(ir::Op op, std::string_view symbol, Value operand);
  /// Of two values of one type.
  Value float_remainder(const Value& dividend, const Value& divisor);

 private:
  Value reshape(const Value& value, const Type* to);
  Value splat(const Value& scalar, const Type* to);
  Value gather_next(const Type* type, Values& pending);
  Value saturate(const Value& floats, const Type* to);
  Value divide_unsigned(ir::Op op, const Type* result, const Value& dividend, const Value& divisor);
  Value shifted_literal(ir::Op op, const Value& literal, Scalar count);
  Value shift(ir::Op op, const Type* common, const Value& left, const Value& right);

  uint64_t parts_ = 0;
};

}  // namespace lanework::hlsl
