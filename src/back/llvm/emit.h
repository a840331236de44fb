#pragma once

#include <string>

#include "back/llvm/abi.h"
#include "passes/cpu/lower.h"

namespace lanework::llvm {

struct EmittedModule {
  std::string text;
  KernelLayout layout;
};

/// Emits an LLVM module that defines one version's KernelFunction.
EmittedModule emit_version(const passes::CpuSource& source, const passes::CpuVersion& version);

}  // namespace lanework::llvm
