#pragma once

#include <bit>

#include "ir/builder.h"
#include "ir/formula.h"

namespace lanework::passes {

/// The Arithmetic whose primitives are instructions. In the whole form, a term may be a vector.
class Emitter : public ir::Arithmetic {
 public:
  explicit Emitter(ir::Builder& builder) : builder_(builder) {}

  static ir::Term term(ir::Value* value) { return {value->scalar(), std::bit_cast<uintptr_t>(value)}; }
  static ir::Value* value(ir::Term term) { return std::bit_cast<ir::Value*>(uintptr_t{term.handle}); }
  static ir::Value* value(ir::Number number) { return value(number.term()); }
  ir::Number operator()(ir::Value* value) { return {*this, term(value)}; }

  ir::Term constant(ir::Scalar scalar, ir::Bits bits) override {
    return term(builder_.module().constant(scalar, bits));
  }

  ir::Term apply(ir::Op op, ir::Scalar result, std::span<const ir::Term> operands) override {
    ir::Values values;
    const ir::Type* type = ir::scalar_type(result);
    for (const ir::Term operand : operands) {
      const ir::Type* shape = values.emplace_back(value(operand))->type;
      if (!shape->is_scalar()) type = ir::with_scalar(shape, result);
    }
    return term(builder_.emit(op, type, std::move(values)));
  }

 private:
  ir::Builder& builder_;
};

}  // namespace lanework::passes
