#pragma once

#include <string>

#include "back/llvm/abi.h"
#include "ir/module.h"
#include "passes/lower.h"

namespace lanework::llvm {

struct EmittedKernel {
  std::string text;  ///< An LLVM module that defines a KernelFunction.
  KernelLayout layout;
};

/// Takes the module as `passes::lower_for_cpu` leaves it.
EmittedKernel emit(const ir::Module& module, const passes::GangPlan& plan);

}  // namespace lanework::llvm
