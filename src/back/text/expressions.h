#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "back/text/names.h"

namespace lanework::text {

/// Returns a binary operator's symbol, or an empty string for any other operation.
std::string_view symbol_of(ir::Op op);

/// Prints the expressions that WGSL and HLSL share. It emits only the parentheses that WGSL requires, which
/// cover those that C requires and those that C compilers warn about.
class Expressions {
 public:
  explicit Expressions(Names& names) : names_(names) {}
  virtual ~Expressions() = default;

  std::string value(const Expr& expr) { return spell(expr).code; }
  /// Prints an lvalue: a variable, or the target of a pointer.
  std::string place(const Expr& expr) { return reference(expr).code; }

 protected:
  /// Precedence levels, tightest first. Bitwise and Logical chain only with the same operator.
  enum class Level : uint8_t {
    Primary,
    Unary,
    Product,
    Sum,
    Shift,
    Comparison,
    Bitwise,
    Logical,
    Conditional
  };

  struct Text {
    std::string code;
    Level level = Level::Primary;
    std::string_view symbol;
    /// Has an unparenthesised `<`, which a later `>` would make a template list.
    bool has_bare_less = false;

    std::string at_most(Level loosest) && { return level <= loosest ? std::move(code) : "(" + code + ")"; }
  };

  virtual std::string constant(const ir::Constant& constant) = 0;
  /// Prints operators, member and element accesses, loads and calls. Each language overrides it to add the
  /// rest.
  virtual Text operation(const Expr& expr);
  /// Print the address of an lvalue, and the dereference of a named pointer.
  virtual Text address_of(Text place) { return place; }
  virtual Text pointee_of(const std::string& name) { return {name}; }

  Text spell(const Expr& expr);
  std::vector<Text> operands_of(const Expr& expr);
  static Text binary(ir::Op op, std::vector<Text> operands);
  static Text short_circuit(ir::Op op, std::vector<Text> operands);
  static Text call(std::string_view callee, std::vector<Text> arguments);

  Names& names_;

 private:
  Text reference(const Expr& expr);
  Text part(Text whole, const ir::Type* type, const Expr& index);
  Text unary(char symbol, const Expr& operand);
  static Text infix(std::string_view symbol, Level level, Text left, Text right);
};

}  // namespace lanework::text
