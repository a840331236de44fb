#pragma once

#include <string>

#include "back/llvm/abi.h"
#include "passes/cpu/lower.h"

namespace lanework::llvm {

struct EmittedKernel {
  std::string text;  ///< An LLVM module that defines a KernelFunction.
  KernelLayout layout;
};

EmittedKernel emit(const passes::CpuKernel& kernel);

}  // namespace lanework::llvm
