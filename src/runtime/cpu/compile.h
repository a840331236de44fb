#pragma once

#include <string>

#include "back/llvm/abi.h"
#include "back/llvm/toolchain.h"
#include "ir/module.h"
#include "ir/options.h"
#include "passes/cpu/gang.h"

namespace lanework::cpu {

struct CompiledKernel {
  llvm::KernelLayout layout;
  std::string code;
  std::string general_code;  ///< The general version, which `code` calls, if compiled separately.
};

/// Derives the vector unit from the target's features, since a virtual machine may hide the CPU model.
passes::VectorUnit vector_unit(const llvm::Target& target);

/// Compiles a module in the whole (unlowered) form to machine code, for any processor that LLVM knows.
CompiledKernel compile(ir::Module module, const ir::CompileOptions& options, const llvm::Target& target,
                       llvm::Toolchain::Output output);

/// Joins both parts of a kernel that was compiled to assembly into one file.
std::string whole_assembly(const CompiledKernel& kernel);

}  // namespace lanework::cpu
