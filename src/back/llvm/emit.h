#pragma once

#include <string>

#include "back/llvm/abi.h"
#include "passes/cpu/lower.h"

namespace lanework::llvm {

struct EmittedModule {
  std::string text;
  KernelLayout layout;  ///< What its own version needs.
};

/// An LLVM module that defines the KernelFunction and the usual version.
EmittedModule emit_kernel(const passes::CpuKernel& kernel);

/// For a kernel with a fast version, a second module with the general one. The two can be made at once.
EmittedModule emit_fallback(const passes::CpuKernel& kernel);

/// What a kernel needs that may run either version.
KernelLayout for_both(KernelLayout usual, const KernelLayout& fallback);

}  // namespace lanework::llvm
