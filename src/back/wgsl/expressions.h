#pragma once

#include <string>
#include <string_view>

#include "back/wgsl/declarations.h"

namespace lanework::wgsl::back {

/// Empty unless the operation is a binary operator.
std::string_view symbol_of(ir::Op op);

/// Spells expressions, with only the parentheses that WGSL needs.
class Expressions {
 public:
  Expressions(Names& names, Declarations& declarations) : names_(names), declarations_(declarations) {}

  std::string value(const text::Expr& expr) { return spell(expr).code; }
  /// The place that a pointer points to, or a variable.
  std::string place(const text::Expr& expr) { return reference(expr).code; }

 private:
  /// The rules of the grammar, from the tightest. The last two chain only with the same operator.
  enum class Level : uint8_t { Primary, Unary, Product, Sum, Shift, Comparison, Bitwise, Logical };

  struct Text {
    std::string code;
    Level level = Level::Primary;
    std::string_view symbol;
    bool has_bare_less = false;  ///< Which a later `>` would make the start of a template list.

    std::string at_most(Level loosest) && { return level <= loosest ? std::move(code) : "(" + code + ")"; }
  };

  Text spell(const text::Expr& expr);
  Text reference(const text::Expr& expr);
  Text operation(const text::Expr& expr);
  Text part(Text whole, const ir::Type* type, const text::Expr& index);
  Text unary(char symbol, const text::Expr& operand);
  Text binary(std::string_view symbol, Level level, const text::Expr& expr);
  Text call(const std::string& callee, const text::Expr& expr);

  Names& names_;
  Declarations& declarations_;
};

}  // namespace lanework::wgsl::back
