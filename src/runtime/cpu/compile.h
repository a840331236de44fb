#pragma once

#include <string>

#include "back/llvm/abi.h"
#include "back/llvm/toolchain.h"
#include "ir/module.h"
#include "ir/options.h"
#include "passes/gang.h"

namespace lanework::cpu {

struct CompiledKernel {
  llvm::KernelLayout layout;
  std::string code;
};

/// The target without AVX-512. With it, LLVM 19's code gave wrong results for about one random program in
/// 1,500 (seeds 30034 and 40054, on Sapphire Rapids), whose LLVM IR is right when compiled for AVX2.
llvm::Target without_avx512(llvm::Target target);

/// By the target's features, since a virtual machine may hide the model's name.
passes::VectorUnit vector_unit(const llvm::Target& target);

/// From the whole form to machine code, for any processor that LLVM knows.
CompiledKernel compile(ir::Module module, const ir::CompileOptions& options, const llvm::Target& target,
                       llvm::Toolchain::Output output);

}  // namespace lanework::cpu
