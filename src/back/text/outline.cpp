#include "back/text/outline.h"

#include "back/text/steps.h"

namespace lanework::text {
namespace {

using ir::Op;

/// Returns the negation of a comparison, if it is another comparison. Ordering comparisons of floats have
/// none, since they are all false for a NaN.
std::optional<Op> opposite_of(const Expr& test) {
  if (test.kind != Expr::Kind::Operation || !is_comparison(test.op)) return std::nullopt;
  if (test.op == Op::Eq || test.op == Op::Ne) return test.op == Op::Eq ? Op::Ne : Op::Eq;
  if (is_float(test.operands[0]->type->scalar)) return std::nullopt;
  return test.op == Op::Lt ? Op::Ge : test.op == Op::Le ? Op::Gt : test.op == Op::Gt ? Op::Le : Op::Lt;
}

}  // namespace

Outline::Outline(ir::Module& module, Dialect language) : dialect(language), module_(module) {
  transcribe(module, *this);
  inline_values(*this);  // First, since the others match conditions that are single expressions.
  recover_else_if(*this);
  resolve_jumps(*this);
  recover_for_loops(*this);
}

Local* Outline::make(Local local) {
  local.id = static_cast<uint32_t>(locals_.size());
  return &locals_.emplace_back(local);
}

Stmt* Outline::make(Stmt stmt) {
  stmt.id = static_cast<uint32_t>(stmts_.size());
  return &stmts_.emplace_back(std::move(stmt));
}

Expr* Outline::constant(const ir::Constant& constant) {
  return make(
      Expr{.kind = Expr::Kind::Constant, .type = constant.type(), .leaf = module_.constant(constant)});
}

Expr* Outline::negation(Expr* condition) {
  if (condition->is(Op::Not)) return condition->operands[0];
  if (condition->kind == Expr::Kind::Constant) return constant({Scalar::Bool, condition->leaf->bits() ^ 1});
  if (const std::optional<Op> opposite = opposite_of(*condition))
    return make(Expr{.op = *opposite, .type = condition->type, .operands = condition->operands});
  return make(Expr{.op = Op::Not, .type = condition->type, .operands = {condition}});
}

Stmt* Outline::declare(Local* local, Expr* value) {
  return make(Stmt{.kind = Stmt::Kind::Declare, .local = local, .value = value});
}

Stmt* Outline::assign(Local* local, Expr* value) {
  return make(Stmt{.kind = Stmt::Kind::Assign, .target = read(local), .value = value});
}

bool mentions(const Expr* root, const Local* local) {
  bool found = false;
  walk(root, [&](const Expr& expr) { found |= expr.local == local; });
  return found;
}

bool is_conditional(const Stmt& stmt, Stmt::Kind kind) {
  return stmt.kind == Stmt::Kind::If && stmt.blocks[1].empty() && stmt.blocks[0].size() == 1 &&
         stmt.blocks[0][0]->kind == kind;
}

}  // namespace lanework::text
