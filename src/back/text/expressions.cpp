#include "back/text/expressions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.h"

namespace lanework::text {
namespace {

using ir::Op;
using ir::Type;

constexpr std::string_view kComponents = "xyzw";

bool is_pointer(const Type* type) { return type && type->is(Type::Kind::Pointer); }
bool has_greater(const std::string& code) { return code.find('>') != std::string::npos; }

}  // namespace

std::string_view symbol_of(Op op) {
  switch (op) {
    case Op::Add: return "+";
    case Op::Sub: return "-";
    case Op::Mul:
    case Op::MatMul: return "*";
    case Op::Div: return "/";
    case Op::Rem: return "%";
    case Op::And: return "&";
    case Op::Or: return "|";
    case Op::Xor: return "^";
    case Op::Shl: return "<<";
    case Op::Shr: return ">>";
    case Op::Eq: return "==";
    case Op::Ne: return "!=";
    case Op::Lt: return "<";
    case Op::Le: return "<=";
    case Op::Gt: return ">";
    case Op::Ge: return ">=";
    default: return {};
  }
}

Expressions::Text Expressions::spell(const Expr& expr) {
  if (expr.local && expr.type == expr.local->type) return {names_.of(expr.local)};
  if (is_pointer(expr.type)) return address_of(reference(expr));
  switch (expr.kind) {
    case Expr::Kind::Constant: {
      std::string code = constant(expr.leaf->constant);
      const Level level = code.starts_with('-') || code.starts_with('(') ? Level::Unary : Level::Primary;
      return {std::move(code), level};
    }
    case Expr::Kind::Input: return {names_.of(expr.input)};
    case Expr::Kind::ShortCircuit: return short_circuit(expr.op, operands_of(expr));
    case Expr::Kind::Swizzle: {
      std::string code = spell(*expr.operands[0]).at_most(Level::Primary) + ".";
      for (uint32_t i = 0; i < expr.type->count; ++i) code += kComponents[expr.components[i]];
      return {std::move(code)};
    }
    default: return operation(expr);
  }
}

Expressions::Text Expressions::reference(const Expr& expr) {
  if (expr.kind == Expr::Kind::Global) return {names_.of(expr.leaf->variable)};
  if (expr.is(Op::TexelPointer)) return operation(expr);
  if (!expr.local)
    return part(reference(*expr.operands[0]), expr.operands[0]->type->element, *expr.operands[1]);
  return is_pointer(expr.local->type) ? pointee_of(names_.of(expr.local)) : Text{names_.of(expr.local)};
}

std::vector<Expressions::Text> Expressions::operands_of(const Expr& expr) {
  std::vector<Text> operands;
  operands.reserve(expr.operands.size());
  for (const Expr* operand : expr.operands) operands.push_back(spell(*operand));
  return operands;
}

Expressions::Text Expressions::operation(const Expr& expr) {
  switch (expr.op) {
    case Op::Load: return reference(*expr.operands[0]);
    case Op::Extract: return part(spell(*expr.operands[0]), expr.operands[0]->type, *expr.operands[1]);
    case Op::Neg: return unary('-', *expr.operands[0]);
    case Op::Not: return unary(expr.type->scalar == Scalar::Bool ? '!' : '~', *expr.operands[0]);
    case Op::Call: return call(names_.of(expr.callee), operands_of(expr));
    default: return binary(expr.op, operands_of(expr));
  }
}

Expressions::Text Expressions::part(Text whole, const Type* type, const Expr& index) {
  const std::string base = std::move(whole).at_most(Level::Primary);
  if (index.kind != Expr::Kind::Constant || index.leaf->bits() > INT32_MAX)
    return {fmt::format("{}[{}]", base, value(index))};
  const Bits position = index.leaf->bits();
  if (type->is(Type::Kind::Struct)) return {fmt::format("{}.{}", base, names_.members_of(type)[position])};
  if (type->is(Type::Kind::Vector)) return {fmt::format("{}.{}", base, kComponents[position])};
  return {fmt::format("{}[{}]", base, position)};
}

Expressions::Text Expressions::unary(char symbol, const Expr& operand) {
  Text inner = spell(operand);
  const bool would_decrement = symbol == '-' && inner.code.starts_with('-');
  return {symbol + std::move(inner).at_most(would_decrement ? Level::Primary : Level::Unary), Level::Unary};
}

Expressions::Text Expressions::binary(Op op, std::vector<Text> operands) {
  ensure(!symbol_of(op).empty(), "an operation that the language cannot spell");
  const Level level = is_comparison(op)                ? Level::Comparison
                      : op == Op::Add || op == Op::Sub ? Level::Sum
                      : op == Op::Shl || op == Op::Shr ? Level::Shift
                      : op >= Op::And && op <= Op::Xor ? Level::Bitwise
                                                       : Level::Product;
  return infix(symbol_of(op), level, std::move(operands[0]), std::move(operands[1]));
}

Expressions::Text Expressions::short_circuit(Op op, std::vector<Text> operands) {
  return infix(op == Op::And ? "&&" : "||", Level::Logical, std::move(operands[0]), std::move(operands[1]));
}

Expressions::Text Expressions::infix(std::string_view symbol, Level level, Text left, Text right) {
  Level loosest = level == Level::Sum          ? Level::Product
                  : level == Level::Comparison ? Level::Shift
                  : level == Level::Logical    ? Level::Comparison
                                               : Level::Unary;
  const bool chains = level <= Level::Sum || (level >= Level::Bitwise && left.symbol == symbol);
  const std::string first = std::move(left).at_most(chains ? level : loosest);
  if (symbol == "<" && right.symbol == ">>") loosest = Level::Unary;
  const bool has_bare_less = symbol == "<" || (right.level <= loosest && right.has_bare_less);
  return {fmt::format("{} {} {}", first, symbol, std::move(right).at_most(loosest)), level, symbol,
          has_bare_less};
}

Expressions::Text Expressions::call(std::string_view callee, std::vector<Text> arguments) {
  std::vector<std::string> codes(arguments.size());
  bool greater_follows = false;
  for (size_t i = arguments.size(); i-- > 0;) {
    const Level loosest = greater_follows && arguments[i].has_bare_less ? Level::Primary : Level::Conditional;
    codes[i] = std::move(arguments[i]).at_most(loosest);
    greater_follows |= has_greater(codes[i]);
  }
  return {fmt::format("{}({})", callee, fmt::join(codes, ", "))};
}

}  // namespace lanework::text
