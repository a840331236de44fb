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
  std::string general_code;  ///< The general version, which `code` calls, if it was compiled apart.
};

/// By the target's features, since a virtual machine may hide the model's name.
passes::VectorUnit vector_unit(const llvm::Target& target);

/// From the whole form to machine code, for any processor that LLVM knows.
CompiledKernel compile(ir::Module module, const ir::CompileOptions& options, const llvm::Target& target,
                       llvm::Toolchain::Output output);

/// Both parts of a kernel that was compiled to assembly, as one file.
std::string whole_assembly(const CompiledKernel& kernel);

}  // namespace lanework::cpu
