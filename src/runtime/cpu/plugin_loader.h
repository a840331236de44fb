#pragma once

#include <string>

#include "back/llvm/toolchain.h"

namespace lanework::cpu {

/// Loads the LLVM plugin on first use: the file that LANEWORK_LLVM_PLUGIN names, or else the one beside this
/// program or library, or with the installed libraries. Throws an Unavailable error if it or LLVM is missing.
const llvm::Toolchain& toolchain();

/// Returns the plugin's build id, without loading the plugin if possible. Throws like `toolchain` if it is
/// missing.
std::string toolchain_id();

}  // namespace lanework::cpu
