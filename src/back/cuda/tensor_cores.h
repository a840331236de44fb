// How CUDA C++ spells the operations of the tensor cores, in inline PTX.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "back/cuda/expression.h"

namespace lanework::cuda {

/// The operands whose values an instruction's result variables must hold before its statement, which updates
/// them in place. It is empty if the statement only writes them.
std::span<ir::Value* const> updated_operands(const ir::Inst& inst);

/// The statement for an instruction that has the trait kTensor. `use` spells its operands and results.
std::string tensor_statement(const ir::Inst& inst, const std::function<Expression(const ir::Value*)>& use);

/// Spells a PackFloats or an FmaPairs.
Expression operation_on_pairs(const ir::Inst& inst, const std::vector<Expression>& operands);

}  // namespace lanework::cuda
