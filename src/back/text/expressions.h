#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "back/text/names.h"

namespace lanework::text {

/// Empty unless the operation is a binary operator.
std::string_view symbol_of(ir::Op op);

/// Spells what the languages spell alike. It has only the parentheses that WGSL needs, which are those that C
/// needs and those that its compilers ask for.
class Expressions {
 public:
  explicit Expressions(Names& names) : names_(names) {}
  virtual ~Expressions() = default;

  std::string value(const Expr& expr) { return spell(expr).code; }
  /// The place that a pointer points to, or a variable.
  std::string place(const Expr& expr) { return reference(expr).code; }

 protected:
  /// The rules of the grammar, from the tightest. Bitwise and Logical chain only with the same operator.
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
    bool has_bare_less = false;  ///< Which a later `>` would make the start of a template list.

    std::string at_most(Level loosest) && { return level <= loosest ? std::move(code) : "(" + code + ")"; }
  };

  virtual std::string constant(const ir::Constant& constant) = 0;
  /// Here are operators, parts, loads and calls. A language adds the rest.
  virtual Text operation(const Expr& expr);
  /// A pointer as a value, and the place that a pointer of this name points to.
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
