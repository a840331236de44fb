#include "base/error.h"
#include "front/wgsl/resolver.h"

namespace lanework::wgsl {
namespace {

using ir::Op;
using typed::Expr;

Op binary_op(Tok token) {
  switch (token) {
    case Tok::Plus: return Op::Add;
    case Tok::Minus: return Op::Sub;
    case Tok::Star: return Op::Mul;
    case Tok::Slash: return Op::Div;
    case Tok::Percent: return Op::Rem;
    case Tok::And: return Op::And;
    case Tok::Or: return Op::Or;
    case Tok::Xor: return Op::Xor;
    case Tok::ShiftLeft: return Op::Shl;
    case Tok::ShiftRight: return Op::Shr;
    case Tok::Equal: return Op::Eq;
    case Tok::NotEqual: return Op::Ne;
    case Tok::Less: return Op::Lt;
    case Tok::LessEqual: return Op::Le;
    case Tok::Greater: return Op::Gt;
    case Tok::GreaterEqual: return Op::Ge;
    default: internal_error("not a binary operator");
  }
}

bool is_matrix(const Type* type) { return type->is(Type::Kind::Matrix); }
bool is_arithmetic(const Type* type) { return is_scalar_or_vector(type) || is_matrix(type); }

/// Returns the type of the matrix product `left * right`, or null if the dimensions do not match.
const Type* product_type(const Type* left, const Type* right) {
  if (left->count != (is_matrix(right) ? right->rows() : right->count)) return nullptr;
  if (!is_matrix(left)) return ir::vector_type(left->scalar, right->count);
  return is_matrix(right) ? ir::matrix_type(left->scalar, right->count, left->rows()) : left->element;
}

/// Returns the result type of an operator whose operands have the same scalar type, or null if it does not
/// accept their shapes.
const Type* result_type(Op op, const Type* left, const Type* right) {
  if (op == Op::MatMul) return product_type(left, right);
  const bool matrices = is_matrix(left) || is_matrix(right);
  if (left == right) {
    if (matrices && op != Op::Add && op != Op::Sub) return nullptr;
    return is_comparison(op) ? with_scalar(left, Scalar::Bool) : left;
  }
  const bool broadcasts = matrices ? op == Op::Mul : op >= Op::Add && op <= Op::Rem;
  if (!broadcasts) return nullptr;
  return left->is_scalar() ? right : right->is_scalar() ? left : nullptr;
}

std::vector<const ir::Constant*> constants_of(std::span<const Expr* const> operands) {
  std::vector<const ir::Constant*> constants(operands.size());
  std::ranges::transform(operands, constants.begin(), &Expr::constant);
  return constants;
}

}  // namespace

void Resolver::check_operands(Op op, const Type* result, std::span<const Expr* const> operands,
                              Span span) const {
  if (evaluating_ && std::ranges::any_of(operands, &Expr::constant))
    ir::check_operands(op, result, constants_of(operands), span);
}

const Expr* Resolver::operation(Op op, const Type* result, std::span<const Expr* const> operands, Span span) {
  const Expr* expr = fold({.kind = Expr::Kind::Operation, .op = op, .span = span, .type = result}, operands,
                          [&] { return ir::evaluate_constant(op, result, constants_of(operands), span); });
  if (!expr->constant()) check_operands(op, result, operands, span);
  return expr;
}

const Expr* Resolver::unary(const ast::Expr& expr) {
  if (expr.token == Tok::And) return address_of(expr);
  const Expr* operand = value(*expr.operands[0]);
  const Type* type = operand->type;
  if (expr.token == Tok::Star) {
    if (!type->is(Type::Kind::Pointer))
      throw Fault(expr.span, "'*' needs a pointer, not '{}'", to_string(type));
    Expr reference = *operand;
    reference.is_reference = true;
    reference.span = expr.span;
    return make(reference);
  }
  const bool fits = expr.token == Tok::Minus   ? info(Op::Neg).accepts(type->scalar)
                    : expr.token == Tok::Tilde ? is_integer(type->scalar)
                                               : type->scalar == Scalar::Bool;
  if (!is_scalar_or_vector(type) || !fits)
    throw Fault(expr.span, "'{}' cannot take '{}'", spelling(expr.token), to_string(type));
  return operation(expr.token == Tok::Minus ? Op::Neg : Op::Not, type, {&operand, 1}, expr.span);
}

const Expr* Resolver::address_of(const ast::Expr& expr) {
  Expr pointer = *expression(*expr.operands[0]);
  const bool component =
      pointer.kind == Expr::Kind::Access && pointer.operands[0]->type->element->is(Type::Kind::Vector);
  if (component || pointer.is_swizzled_reference())
    throw Fault(expr.span, "the components of a vector have no address");
  if (!pointer.is_reference) throw Fault(expr.span, "only a variable, or a part of one, has an address");
  if (pointer.type->space == ir::Space::Handle)
    throw Fault(expr.span, "a texture or a sampler has no address");
  pointer.is_reference = false;
  pointer.span = expr.span;
  return make(pointer);
}

const Expr* Resolver::chain(const ast::Expr& last) {
  std::vector<const ast::Expr*> links;
  const ast::Expr* first = &last;
  for (; first->kind == ast::Expr::Kind::Binary; first = first->operands[0]) links.push_back(first);
  const Expr* left = value(*first);
  for (; !links.empty(); links.pop_back()) {
    const ast::Expr& link = *links.back();
    const bool logical = link.token == Tok::AndAnd || link.token == Tok::OrOr;
    left =
        logical ? short_circuit(link, left) : binary(link.token, left, value(*link.operands[1]), link.span);
  }
  return left;
}

const Expr* Resolver::short_circuit(const ast::Expr& expr, const Expr* left) {
  const bool is_or = expr.token == Tok::OrOr;
  const Type* boolean = ir::scalar_type(Scalar::Bool);
  left = convert(left, boolean, is_or ? "before '||'" : "before '&&'");
  const bool decided = left->constant() && (left->value->bits() != 0) == is_or;
  const Expr* right = nullptr;
  {
    const Scoped skipped(evaluating_, evaluating_ && !decided);
    right = convert(value(*expr.operands[1]), boolean, is_or ? "after '||'" : "after '&&'");
  }
  if (decided && right->phase != Phase::Runtime)
    return constant(*left->value, expr.span, std::max(left->phase, right->phase));
  const Expr* operands[] = {left, right};
  return fold(
      {.kind = Expr::Kind::ShortCircuit, .op = is_or ? Op::Or : Op::And, .span = expr.span, .type = boolean},
      operands, [&] { return *right->value; });
}

const Expr* Resolver::binary(Tok token, const Expr* left, const Expr* right, Span span) {
  const auto mismatch = [&, first = left->type, second = right->type] {
    return Fault(span, "'{}' cannot take '{}' and '{}'", spelling(token), to_string(first),
                 to_string(second));
  };
  if (!is_arithmetic(left->type) || !is_arithmetic(right->type)) throw mismatch();

  Op op = binary_op(token);
  if (op == Op::Shl || op == Op::Shr) {
    if (!is_integer(left->type->scalar)) throw mismatch();
    const Expr* operands[] = {
        right->phase == Phase::Const ? left : concrete(left),
        convert(right, with_scalar(left->type, Scalar::U32), "as the count of a shift")};
    return operation(op, operands[0]->type, operands, span);
  }

  const Type* common =
      types_.common(ir::scalar_type(left->type->scalar), ir::scalar_type(right->type->scalar));
  if (!common)
    throw mismatch().note("convert one of them, for example with {}(...)",
                          to_string(with_scalar(right->type, types_.concrete(left->type)->scalar)));
  const Scalar scalar = common->scalar;
  if (!info(op).accepts(scalar) || (op == Op::Xor && scalar == Scalar::Bool)) throw mismatch();
  if (op == Op::Mul && (is_matrix(left->type) || is_matrix(right->type)) && !left->type->is_scalar() &&
      !right->type->is_scalar()) {
    op = Op::MatMul;
  }
  const Type* left_type = with_scalar(left->type, scalar);
  const Type* right_type = with_scalar(right->type, scalar);
  const Type* result = result_type(op, left_type, right_type);
  if (!result) throw mismatch();
  const Expr* operands[] = {convert(left, left_type), convert(right, right_type)};
  return operation(op, result, operands, span);
}

}  // namespace lanework::wgsl
