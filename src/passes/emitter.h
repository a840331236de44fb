#pragma once

#include <bit>

#include "ir/builder.h"
#include "ir/formula.h"

namespace lanework::passes {

/// Implements `ir::Arithmetic` by emitting an instruction for each primitive. In the whole form, a term may
/// be a vector.
class Emitter : public ir::Arithmetic {
 public:
  explicit Emitter(ir::Builder& builder) : builder_(builder) {}

  static ir::Term term(ir::Value* value) { return {value->scalar(), std::bit_cast<uintptr_t>(value)}; }
  static ir::Value* value(ir::Term term) { return std::bit_cast<ir::Value*>(uintptr_t{term.handle}); }
  static ir::Value* value(ir::Number number) { return value(number.term()); }
  ir::Number operator()(ir::Value* value) { return {*this, term(value)}; }

  ir::Term constant(Scalar scalar, Bits bits) override {
    return term(builder_.module().constant(scalar, bits));
  }

  ir::Term apply(ir::Op op, Scalar result, std::span<const ir::Term> operands) override {
    ir::Values values;
    const ir::Type* type = ir::scalar_type(result);
    for (const ir::Term operand : operands) {
      const ir::Type* shape = values.emplace_back(value(operand))->type;
      if (!shape->is_scalar()) type = ir::with_scalar(shape, result);
    }
    return term(builder_.emit(op, type, std::move(values)));
  }

  /// Expands an operation of the whole form into primitives, treating the operands as having the given types.
  /// A component-wise operation keeps its vectors whole. Returns the result's parts, or the result as one
  /// value.
  ir::Values expand(ir::Op op, const ir::Type* result, const ir::Values& values,
                    std::span<const ir::Type* const> types) {
    const bool keeps_vectors = is(op, ir::kComponentWise) && op != ir::Op::Bitcast;
    std::vector<ir::Operand> operands;
    for (size_t i = 0; i < values.size(); ++i) {
      const bool is_whole = keeps_vectors || types[i]->is_scalar();
      ir::Operand& operand = operands.emplace_back(ir::Operand{types[i]});
      for (uint32_t k = 0; k < (is_whole ? 1 : types[i]->count); ++k)
        operand.terms.push_back(
            {types[i]->scalar,
             term(is_whole ? values[i] : builder_.extract(values[i], builder_.u32(k))).handle});
    }
    ir::Values parts;
    for (const ir::Term part :
         ir::expand(*this, op, keeps_vectors ? ir::scalar_type(result->scalar) : result, operands))
      parts.push_back(value(part));
    return parts;
  }

 protected:
  ir::Builder& builder_;
};

}  // namespace lanework::passes
