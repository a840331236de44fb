#include <algorithm>

#include "passes/rewrite.h"
#include "passes/text/passes.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// Whether the operand at `position` may be a scalar when the others are vectors.
bool may_be_scalar(Op op, size_t position) {
  switch (op) {
    case Op::Select:
    case Op::Mix: return position == 2;
    case Op::ExtractBits: return position >= 1;
    case Op::InsertBits: return position >= 2;
    default: return op == Op::Bitcast || (op >= Op::Add && op <= Op::Rem);
  }
}

bool works_on_matrices(const Inst& inst) {
  const auto scalars =
      std::ranges::count_if(inst.operands, [](const Value* operand) { return operand->type->is_scalar(); });
  if (inst.op == Op::Mul) return scalars == 1;
  if (inst.op == Op::Convert) return is_float(inst.operands[0]->scalar());
  return scalars == 0 && (inst.op == Op::Add || inst.op == Op::Sub);
}

void splat_scalars(Op op, const Type* result, Values& operands, Builder& builder) {
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i]->type->is_scalar() && !may_be_scalar(op, i))
      operands[i] = builder.splat(with_scalar(result, operands[i]->scalar()), operands[i]);
  }
}

void split_into_columns(Inst& inst, Builder& builder) {
  const Type* matrix = inst.result()->type;
  Values columns;
  for (uint32_t column = 0; column < matrix->count; ++column) {
    Values operands = inst.operands;
    for (Value*& operand : operands) {
      if (!operand->type->is_scalar()) operand = builder.extract(operand, builder.u32(column));
    }
    splat_scalars(inst.op, matrix->element, operands, builder);
    columns.push_back(builder.emit(inst.op, matrix->element, std::move(operands)));
  }
  inst.op = Op::Construct;
  inst.operands = std::move(columns);
}

}  // namespace

void match_overloads(Module& module) {
  for (Function* function : module.functions) {
    rebuild_all(module, function->body, [&](Inst& inst, Builder& builder) {
      if (inst.is(kComponentWise)) {
        const Type* result = inst.result()->type;
        if (inst.op == Op::Xor && result->scalar == Scalar::Bool) inst.op = Op::Ne;
        if (result->is(Type::Kind::Vector)) splat_scalars(inst.op, result, inst.operands, builder);
        if (result->is(Type::Kind::Matrix) && !works_on_matrices(inst)) split_into_columns(inst, builder);
      }
      keep(inst, builder);
    });
  }
}

}  // namespace lanework::passes
