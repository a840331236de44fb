// How CUDA C++ spells constants, primitives, atomics and subgroup operations.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/module.h"

namespace lanework::cuda {

struct Expression {
  std::string text;
  bool compound = false;  ///< Needs parentheses beside an operator.

  std::string enclosed() const { return compound ? "(" + text + ")" : text; }
};

Expression literal(Scalar scalar, Bits bits);

/// Spells a primitive. In strict mode it is never fused with another.
Expression primitive(const ir::Inst& inst, std::vector<Expression> operands, bool strict);

/// The operands are the address, then the values.
Expression atomic(const ir::Inst& inst, const std::vector<Expression>& operands);

/// `active` names the mask of the lanes that take part. For a ballot, returns the first word of the result.
Expression subgroup_operation(const ir::Inst& inst, std::vector<Expression> operands,
                              std::string_view active);

/// Whether an expression from the functions above may call a function of this name.
bool is_called_by_expressions(std::string_view name);

}  // namespace lanework::cuda
