// Emits IR for HLSL-typed values, conversions and operators, with constant folding.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "base/fault.h"
#include "front/hlsl/types.h"
#include "ir/builder.h"

namespace lanework::hlsl {

struct Value {
  const Type* type = nullptr;
  ir::Value* ir = nullptr;  ///< Null for void.
  Span span;
  /// Set on a run-time choice between unsuffixed literals, whose type is only a default. It makes the choice
  /// again in another scalar type, from the exact literals.
  std::shared_ptr<const std::function<Value(Scalar)>> remake;

  bool is_literal() const { return remake || (type->is_numeric() && is_abstract(base())); }
  Scalar base() const { return type->base; }
  bool is_constant() const { return ir && ir->is_constant(); }
};

using Values = std::vector<Value>;

/// Returns the rank of an implicit conversion for overload resolution: 0 is an exact match, and higher is
/// worse. Returns nothing if there is no implicit conversion.
std::optional<uint32_t> conversion_rank(const Type* from, const Type* to);

class Emitter {
 public:
  Emitter(Types& table, ir::Module& module, ir::Block& block) : types(table), builder(module, block) {}

  Types& types;
  ir::Builder builder;
  std::vector<Diagnostic> warnings;

  /// Sets the source span of the instructions and values emitted from now on. Throws if the module has
  /// exceeded the instruction limit.
  Emitter& at(Span span);
  Span span() const { return builder.origin.span; }
  void warn(Fault fault);

  /// Calls `make` with the insertion point in `block`, and returns its result.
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
  /// Calls `make` and discards the instructions that it emits. This is for code that is checked but never
  /// runs.
  template <typename Make>
  auto discarding(Make make) {
    ir::Block unused;
    return inside(unused, make);
  }

  Value nothing() const { return {types.void_type(), nullptr, span()}; }
  Value constant(const Type* type, const ir::Constant& constant) const;
  Value number(Scalar base, double number) const;
  Value zero(const Type* type) const;

  /// Emits an instruction with one result, or folds it to a constant.
  ir::Value* apply(ir::Op op, const ir::Type* result, ir::Values operands);
  /// Emits u32 address arithmetic with a constant right operand.
  ir::Value* apply(ir::Op op, ir::Value* left, uint64_t right);
  /// Applies an operation to HLSL values. Matrices are processed row by row, except by MatMul and Transpose.
  Value apply(ir::Op op, const Type* result, const Values& operands);
  /// Calls `make` once per row if the result is a matrix, and otherwise once, so `make` never sees a matrix.
  /// Each operand must be a scalar or have the result's shape.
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
  /// Flattens `items` to scalars, and builds a value of `type` from the first of them, in order.
  Value gather(const Type* type, Values items);
  Value transpose(const Value& matrix);
  /// Reads a bit-field from the integer that holds it.
  Value field_of(const Value& unit, const BitField& field);
  /// Returns that integer with the bit-field replaced.
  Value with_field(const Value& unit, const BitField& field, const Value& value);
  /// Counts the parts of an array or struct that is processed element by element. Throws past a total limit.
  void count_parts(const Type* type);

  // Conversions. Those that can fail throw a CompileError at the value's span.

  Value with_base(const Value& value, Scalar base);
  /// Gives an unsuffixed literal its default concrete type. Other values are returned unchanged.
  Value concrete(const Value& value);
  Value convert(const Value& value, const Type* to);
  /// Emits a Select of scalars or vectors, which are converted to `type`.
  Value select(const Type* type, const Value& if_false, const Value& if_true, const Value& condition);
  Value cast(const Value& value, const Type* to);
  /// Returns the common type of the operands. `what` names the operator or function in error messages.
  const Type* common_type(const Values& operands, std::string_view what);
  /// Throws unless the operand is a scalar, a vector or a matrix.
  static void require_number(const Value& operand, std::string_view what);

  // Operators.

  Value binary(ir::Op op, std::string_view symbol, Value left, Value right);
  Value unary(ir::Op op, std::string_view symbol, Value operand);
  /// Emits the floating-point `%` or `fmod`. Both operands must have the same type.
  Value float_remainder(const Value& dividend, const Value& divisor);

 private:
  void warn_if_truncated(const Value& value, Scalar base);
  Value reshape(const Value& value, const Type* to);
  Value splat(const Value& scalar, const Type* to);
  Value gather_next(const Type* type, Values& pending);
  void push_parts(const Value& whole, Values& pending);
  /// Builds a composite from `next(type)` for each part in turn, or for each of a part's bit-fields.
  Value generate_by_fields(const Type* type, const std::function<Value(const Type*)>& next);
  Value saturate(const Value& floats, const Type* to);
  Value divide_unsigned(ir::Op op, const Type* result, const Value& dividend, const Value& divisor);
  Value shifted_literal(ir::Op op, const Value& literal, Scalar count);
  Value shift(ir::Op op, const Type* common, const Value& left, const Value& right);

  uint64_t parts_ = 0;
};

}  // namespace lanework::hlsl
