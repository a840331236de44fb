#pragma once

#include <array>
#include <span>
#include <string>

#include "aot/signature.h"

namespace lanework::aot {

struct CompiledVariant {
  Variant variant;
  std::string prefix;  ///< Of the symbols of its versions.
};

/// Emits the LLVM module that joins a kernel to the embedded code: its C function, and its description.
std::string emit_entry(const std::string& name, bool is_aarch64, const Signature& signature,
                       std::span<const CompiledVariant> variants, std::span<const Parameter> probed);

}  // namespace lanework::aot
