#pragma once

#include "back/llvm/abi.h"
#include "back/llvm/code.h"
#include "passes/cpu/lower.h"

namespace lanework::llvm {

/// The parameters of a KernelFunction, and of each version's function.
constexpr std::string_view kParameters =
    "ptr noalias %arguments, ptr noalias align 64 %variables, ptr noalias align 64 %kept, i32 %first_x, "
    "i32 %end_x, i32 %y, i32 %z";

/// Loads a member of KernelArguments.
inline Val argument(Code& code, Ty type, size_t offset) {
  return code.load(type, code.offset({kPtr, "%arguments"}, static_cast<int64_t>(offset)));
}

/// Emits the body of a function that runs a range of the version's (merged) workgroups and returns true. The
/// fast version returns false at once if its precondition does not hold.
KernelLayout emit_version(Code& code, const passes::CpuKernel& kernel, const passes::CpuVersion& version);

}  // namespace lanework::llvm
