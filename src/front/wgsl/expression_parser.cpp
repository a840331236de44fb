#include "front/wgsl/expression_parser.h"

#include <algorithm>

#include "base/limits.h"

namespace lanework::wgsl {
namespace {

using ast::Expr;
using Kind = Expr::Kind;

bool is_binary_operator(Tok token) {
  return (token >= Tok::Plus && token <= Tok::ShiftRight) || is_comparison(token) || token == Tok::AndAnd ||
         token == Tok::OrOr;
}

}  // namespace

Token ExpressionParser::take() {
  const Token token = peek();
  if (token.kind != Tok::End) ++at_;
  return token;
}

bool ExpressionParser::accept(Tok kind) {
  if (!at(kind)) return false;
  take();
  return true;
}

Fault ExpressionParser::expected(std::string_view what) const {
  if (at(Tok::End)) return {peek().span, "expected {}, but the source ends", what};
  return {peek().span, "expected {}, found '{}'", what, text(peek().span)};
}

Span ExpressionParser::expect(Tok kind, std::string_view where) {
  if (at(kind)) return take().span;
  Fault fault = expected(fmt::format("'{}' {}", spelling(kind), where));
  if (kind == Tok::Semicolon) {  // Point after the previous token: the next is often on another line.
    const uint32_t end = tokens_[at_ - 1].span.end;
    fault.diagnostic.span = {end, end};
  }
  throw std::move(fault);
}

Span ExpressionParser::expect_name(std::string_view what) {
  if (!at(Tok::Identifier)) throw expected(what);
  return take().span;
}

void ExpressionParser::close(Tok kind, Span opening) {
  if (!accept(kind)) throw expected(fmt::format("'{}'", spelling(kind))).label(opening, "to close this");
}

Expr* ExpressionParser::make(Expr expr) {
  const int step = expr.kind == Kind::Binary ? 0 : 1;
  for (const Expr* operand : expr.operands)
    expr.height = std::max<uint16_t>(expr.height, operand->height + step);
  if (expr.height > limits::kNesting) throw too_deep(expr.word, "expressions");
  return module_.arena.make(expr);
}

// WGSL's operator precedence is only a partial order: `&`, `|`, `^`, `&&` and `||` each associate only with
// themselves, and shifts and comparisons do not associate at all.
Expr* ExpressionParser::expression() {
  const Span start = peek().span;
  Expr* result = unary();
  if (const Tok bitwise = peek().kind; bitwise == Tok::And || bitwise == Tok::Or || bitwise == Tok::Xor) {
    while (at(bitwise)) result = binary(result, start);
  } else {
    result = comparison(result, start);
    if (const Tok logical = peek().kind; logical == Tok::AndAnd || logical == Tok::OrOr) {
      while (at(logical)) result = binary(result, start, &ExpressionParser::comparison);
    }
  }
  if (is_binary_operator(peek().kind)) {
    // The grammar would have consumed this operator if it could follow the previous one without parentheses.
    const Expr* last = result;
    const bool arithmetic = !is_comparison(peek().kind) && !at(Tok::AndAnd) && !at(Tok::OrOr);
    const Expr* right = last->operands[1];
    if (arithmetic && right->kind == Kind::Binary && right->span.end == last->span.end) last = right;
    throw Fault(peek().span, "'{}' after '{}' needs parentheses to say which comes first",
                spelling(peek().kind), spelling(last->token));
  }
  return result;
}

Expr* ExpressionParser::nested_expression() {
  const Nested nested(depth_, peek().span, "expressions");
  return expression();
}

/// Parses an operator and its right operand, which is a unary expression extended by the rule `right`, if
/// given.
Expr* ExpressionParser::binary(Expr* left, Span start, Rule right) {
  Token op = peek();
  if (op.kind == Tok::MinusMinus) {  // `a--b` is `a - -b`.
    op = {Tok::Minus, {op.span.begin, op.span.begin + 1}};
    tokens_[at_] = {Tok::Minus, {op.span.end, op.span.end + 1}};
  } else {
    take();
  }
  const Span right_start = peek().span;
  Expr* operand = unary();
  if (right) operand = (this->*right)(operand, right_start);
  return make({.kind = Kind::Binary,
               .token = op.kind,
               .span = since(start),
               .word = op.span,
               .operands = module_.arena.list({left, operand})});
}

Expr* ExpressionParser::comparison(Expr* first, Span start) {
  Expr* left = shift(first, start);
  return is_comparison(peek().kind) ? binary(left, start, &ExpressionParser::shift) : left;
}

/// Parses a shift expression or an additive expression.
Expr* ExpressionParser::shift(Expr* first, Span start) {
  if (at(Tok::ShiftLeft) || at(Tok::ShiftRight)) return binary(first, start);
  Expr* sum = product(first, start);
  while (at(Tok::Plus) || at(Tok::Minus) || at(Tok::MinusMinus))
    sum = binary(sum, start, &ExpressionParser::product);
  return sum;
}

Expr* ExpressionParser::product(Expr* first, Span start) {
  while (at(Tok::Star) || at(Tok::Slash) || at(Tok::Percent)) first = binary(first, start);
  return first;
}

Expr* ExpressionParser::unary() {
  if (at(Tok::PlusPlus) || at(Tok::MinusMinus)) {
    throw Fault(peek().span, "'{0}' cannot come first; 'x{0};' is a statement in WGSL",
                spelling(peek().kind));
  }
  if (!at(Tok::Minus) && !at(Tok::Bang) && !at(Tok::Tilde) && !at(Tok::Star) && !at(Tok::And))
    return postfix();
  const Token op = take();
  const Nested nested(depth_, op.span, "expressions");
  Expr* operand = unary();
  return make({.kind = Kind::Unary,
               .token = op.kind,
               .span = since(op.span),
               .word = op.span,
               .operands = module_.arena.list({operand})});
}

Expr* ExpressionParser::postfix() {
  const Span start = peek().span;
  Expr* base = primary();
  while (true) {
    const Span opening = peek().span;
    if (accept(Tok::LeftBracket)) {
      Expr* index = nested_expression();
      close(Tok::RightBracket, opening);
      base = make({.kind = Kind::Index,
                   .span = since(start),
                   .word = opening,
                   .operands = module_.arena.list({base, index})});
    } else if (accept(Tok::Period)) {
      const Span member = expect_name("a member's name after '.'");
      base = make({.kind = Kind::Member,
                   .span = since(start),
                   .word = member,
                   .operands = module_.arena.list({base})});
    } else {
      return base;
    }
  }
}

Expr* ExpressionParser::primary() {
  const Token first = peek();
  if (accept(Tok::Number) || accept(Tok::True) || accept(Tok::False)) {
    return make({.kind = Kind::Literal, .token = first.kind, .span = first.span, .word = first.span});
  }
  if (accept(Tok::LeftParen)) {
    Expr* inner = nested_expression();
    close(Tok::RightParen, first.span);
    return inner;
  }
  Expr* named = name("an expression");
  if (!at(Tok::LeftParen)) return named;
  std::vector<Expr*> operands{named};
  arguments(operands);
  return make({.kind = Kind::Call,
               .span = since(first.span),
               .word = first.span,
               .operands = module_.arena.list(operands)});
}

Expr* ExpressionParser::name(std::string_view what) {
  const Span word = expect_name(what);
  const List<Expr*> operands = template_arguments();
  return make({.kind = Kind::Name, .span = since(word), .word = word, .operands = operands});
}

List<Expr*> ExpressionParser::template_arguments() {
  const Span opening = peek().span;
  if (!accept(Tok::TemplateOpen)) return {};
  if (at(Tok::TemplateClose)) throw expected("a template argument");
  std::vector<Expr*> list;
  separated(Tok::TemplateClose, opening, [&] { list.push_back(nested_expression()); });
  return module_.arena.list(list);
}

void ExpressionParser::arguments(std::vector<Expr*>& list) {
  const Span opening = expect(Tok::LeftParen, "and arguments");
  separated(Tok::RightParen, opening, [&] { list.push_back(nested_expression()); });
}

}  // namespace lanework::wgsl
