#pragma once

#include "back/llvm/toolchain.h"

namespace lanework::cpu {

/// Returns this machine's target: the features that its processor reports, capped by LANEWORK_MAX_ISA. It
/// does not load LLVM. Throws an InvalidCall error if that variable names no instruction set.
llvm::Target host_target();

}  // namespace lanework::cpu
