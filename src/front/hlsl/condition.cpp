#include "front/hlsl/condition.h"

#include <fmt/format.h>

#include <charconv>
#include <compare>
#include <utility>

#include "base/diagnostic.h"
#include "base/limits.h"

namespace lanework::hlsl {
namespace {

/// C's intmax_t or uintmax_t. Overflow wraps.
struct Integer {
  uint64_t bits = 0;
  bool is_unsigned = false;

  explicit operator bool() const { return bits != 0; }
  int64_t as_signed() const { return static_cast<int64_t>(bits); }
};

/// Returns 0 if the text is not a binary operator.
int precedence_of(std::string_view text) {
  static constexpr std::pair<std::string_view, int> kOperators[] = {
      {"||", 1}, {"&&", 2}, {"|", 3},  {"^", 4},  {"&", 5}, {"==", 6}, {"!=", 6}, {"<", 7},  {">", 7},
      {"<=", 7}, {">=", 7}, {"<<", 8}, {">>", 8}, {"+", 9}, {"-", 9},  {"*", 10}, {"/", 10}, {"%", 10}};
  for (const auto& [spelling, precedence] : kOperators) {
    if (text == spelling) return precedence;
  }
  return 0;
}

Integer shift(std::string_view op, Integer a, uint64_t count) {
  if (op == ">>" && !a.is_unsigned)
    return {static_cast<uint64_t>(a.as_signed() >> std::min<uint64_t>(count, 63))};
  return {count > 63 ? 0 : op == "<<" ? a.bits << count : a.bits >> count, a.is_unsigned};
}

uint64_t quotient(Integer a, Integer b) {
  if (!b) return 0;
  if (a.is_unsigned || b.is_unsigned) return a.bits / b.bits;
  return b.as_signed() == -1 ? -a.bits : a.as_signed() / b.as_signed();
}

Integer apply(std::string_view op, Integer a, Integer b) {
  const bool is_unsigned = a.is_unsigned || b.is_unsigned;
  const std::strong_ordering order = is_unsigned ? a.bits <=> b.bits : a.as_signed() <=> b.as_signed();
  if (op == "||") return {a || b};
  if (op == "&&") return {a && b};
  if (op == "==") return {std::is_eq(order)};
  if (op == "!=") return {std::is_neq(order)};
  if (op == "<=") return {std::is_lteq(order)};
  if (op == ">=") return {std::is_gteq(order)};
  if (op == "<<" || op == ">>") return shift(op, a, b.bits);
  switch (op[0]) {
    case '<': return {std::is_lt(order)};
    case '>': return {std::is_gt(order)};
    case '|': return {a.bits | b.bits, is_unsigned};
    case '^': return {a.bits ^ b.bits, is_unsigned};
    case '&': return {a.bits & b.bits, is_unsigned};
    case '+': return {a.bits + b.bits, is_unsigned};
    case '-': return {a.bits - b.bits, is_unsigned};
    case '*': return {a.bits * b.bits, is_unsigned};
    case '/': return {quotient(a, b), is_unsigned};
    default: return {a.bits - quotient(a, b) * b.bits, is_unsigned};
  }
}

Integer value_of_number(const Token& token) {
  std::string_view digits = token.text.substr(0, token.text.find_last_not_of("uUlL") + 1);
  const bool has_u = token.text.find_first_of("uU") != std::string_view::npos;
  int base = digits.starts_with('0') ? 8 : 10;
  if (base == 8 && digits.find_first_of("xXbB") == 1) {
    base = digits[1] == 'x' || digits[1] == 'X' ? 16 : 2;
    digits.remove_prefix(2);
  }
  uint64_t bits = 0;
  const auto [stop, error] = std::from_chars(digits.data(), digits.data() + digits.size(), bits, base);
  if (error != std::errc() || stop != digits.data() + digits.size())
    throw CompileError(token.span,
                       "'#if' takes integers of up to 64 bits, and " + describe(token) + " is not one");
  return {bits, has_u || bits > INT64_MAX};
}

/// Evaluates an `#if` expression by precedence climbing. `is_live` is false in an operand that `&&`, `||` or
/// `?:` leaves unevaluated, where division by zero is not an error.
class Condition {
 public:
  Condition(Macros& macros, Expander::Input line)
      : macros_(macros), line_(macros, std::move(line)), token_(line_.next()) {}

  bool holds() {
    const Integer value = choice(true);
    if (!token_.is_end()) fail("an operator");
    return static_cast<bool>(value);
  }

 private:
  Lexeme take() { return std::exchange(token_, line_.next()); }

  [[noreturn]] void fail(std::string_view expected) const {
    throw CompileError(token_.span, fmt::format("expected {}, found {}", expected, describe(token_)));
  }

  void expect(std::string_view text) {
    if (token_.text != text) fail(fmt::format("'{}'", text));
    take();
  }

  Integer nested(Integer (Condition::*parse)(bool), bool is_live) {
    if (++depth_ > limits::kNesting) {
      throw CompileError(
          token_.span, fmt::format("the condition is nested deeper than the limit of {}", limits::kNesting));
    }
    const Integer value = (this->*parse)(is_live);
    --depth_;
    return value;
  }

  Integer choice(bool is_live) {
    const Integer test = binary(1, is_live);
    if (token_.text != "?") return test;
    take();
    const Integer yes = nested(&Condition::choice, is_live && test);
    expect(":");
    const Integer no = nested(&Condition::choice, is_live && !test);
    return {test ? yes.bits : no.bits, yes.is_unsigned || no.is_unsigned};
  }

  Integer binary(int least, bool is_live) {
    Integer left = unary(is_live);
    while (precedence_of(token_.text) >= least) {
      const Lexeme op = take();
      const bool is_settled = op.text == (left ? "||" : "&&");
      const Integer right = binary(precedence_of(op.text) + 1, is_live && !is_settled);
      if (is_live && !right && (op.text == "/" || op.text == "%"))
        throw CompileError(op.span, "the condition divides by zero");
      left = apply(op.text, left, right);
    }
    return left;
  }

  Integer unary(bool is_live) {
    const std::string_view op = token_.text;
    if (op != "!" && op != "~" && op != "-" && op != "+") return primary(is_live);
    take();
    const Integer value = nested(&Condition::unary, is_live);
    if (op == "!") return {!value};
    return {op == "~" ? ~value.bits : op == "-" ? -value.bits : value.bits, value.is_unsigned};
  }

  Integer primary(bool is_live) {
    if (token_.text == "defined") return {is_defined()};
    if (token_.kind == TokenKind::Number) return value_of_number(take());
    if (token_.text.size() == 3 && token_.text[0] == '\'' && !token_.is_stray)
      return {static_cast<uint8_t>(take().text[1])};
    if (token_.is_name()) {
      const Lexeme name = take();
      if (token_.text == "(")
        throw CompileError(name.span, describe(name) + " is not a macro that takes arguments");
      return {name.text == "true"};
    }
    if (token_.text != "(") fail("an integer expression");
    take();
    const Integer value = nested(&Condition::choice, is_live);
    expect(")");
    return value;
  }

  bool is_defined() {
    token_ = line_.next_unexpanded();
    const bool has_parentheses = token_.text == "(";
    if (has_parentheses) token_ = line_.next_unexpanded();
    if (!token_.is_name()) fail("the name of a macro");
    const bool result = macros_.defined.contains(take().text);
    if (has_parentheses) expect(")");
    return result;
  }

  Macros& macros_;
  Expander line_;
  Lexeme token_;
  uint32_t depth_ = 0;
};

}  // namespace

bool evaluate_condition(Macros& macros, Expander::Input line) {
  return Condition(macros, std::move(line)).holds();
}

}  // namespace lanework::hlsl
