#pragma once

#include "back/llvm/toolchain.h"

namespace lanework::cpu {

/// This machine, by the features that its processor reports, and no further than LANEWORK_MAX_ISA allows. It
/// needs no LLVM. Throws an InvalidCall error if that variable names no instruction set.
llvm::Target host_target();

}  // namespace lanework::cpu
