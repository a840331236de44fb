#pragma once

#include <string>

#include "back/llvm/abi.h"
#include "passes/cpu/lower.h"

namespace lanework::llvm {

struct EmittedModule {
  std::string text;
  KernelLayout layout;  ///< The requirements of this module's version alone.
};

/// Emits an LLVM module that defines the KernelFunction and the usual version (the fast one, if any).
EmittedModule emit_kernel(const passes::CpuKernel& kernel);

/// Emits a second module with the general version of a kernel that has a fast one. The two modules can be
/// emitted concurrently.
EmittedModule emit_fallback(const passes::CpuKernel& kernel);

/// Returns a layout that satisfies both versions.
KernelLayout for_both(KernelLayout usual, const KernelLayout& fallback);

}  // namespace lanework::llvm
