#pragma once

#include <string>

#include "back/llvm/abi.h"
#include "passes/cpu/lower.h"

namespace lanework::llvm {

struct EmittedModule {
  std::string text;
  KernelLayout layout;
  bool calls_math_library = false;
};

/// Emits an LLVM module that defines one version's KernelFunction. Its name is `prefix` and then kFastSymbol
/// or kGeneralSymbol.
EmittedModule emit_version(const passes::CpuSource& source, const passes::CpuVersion& version,
                           std::string_view prefix = {});

}  // namespace lanework::llvm
