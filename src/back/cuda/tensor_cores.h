// How CUDA C++ spells the operations of the tensor cores, in inline PTX.
#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <string>

#include "back/cuda/expression.h"
#include "back/cuda/tensor_maps.h"

namespace lanework::cuda {

/// The operands whose values an instruction's result variables must hold before its statement, which updates
/// them in place. It is empty if the statement only writes them.
std::span<ir::Value* const> updated_operands(const ir::Inst& inst);

/// The statement for an instruction that has the trait kTensor. `use` spells its operands and results.
std::string tensor_statement(const ir::Inst& inst, const std::function<Expression(const ir::Value*)>& use);

/// The warps that start a kernel's bulk copies. Each tensor map belongs to one of them, since starting a copy
/// takes about as long as a small product.
struct Copiers {
  size_t count() const { return std::min<size_t>({maps.size(), warps, 4}); }

  std::span<const TensorMap> maps;
  uint32_t warps = 0;              ///< Of a block.
  std::vector<std::string> names;  ///< Of the maps.
  std::string warp;                ///< The variable that holds a warp's index.
};

/// The same for an operation on a ring.
std::string ring_statement(const ir::Inst& inst, const Copiers& copiers,
                           const std::function<Expression(const ir::Value*)>& use);

/// Spells a PackFloats or an FmaPairs.
Expression operation_on_pairs(const ir::Inst& inst, const std::vector<Expression>& operands);

}  // namespace lanework::cuda
