#pragma once

#include <string>

#include "back/llvm/toolchain.h"

namespace lanework::cpu {

/// Loads the LLVM plugin on first use: the file that LANEWORK_LLVM_PLUGIN names, or else the one beside this
/// program or library, or with the installed libraries. Throws an Unavailable error if it or LLVM is missing.
const llvm::Toolchain& toolchain();

/// Tells builds of the plugin apart, if it can without loading one. Throws as `toolchain` if there is none.
std::string toolchain_id();

}  // namespace lanework::cpu
