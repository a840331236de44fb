#pragma once

#include <cstdint>
#include <string>

#include "ir/options.h"
#include "ir/program.h"
#include "lanework/lanework.h"

namespace lanework::runtime {

/// A user's kernel options, checked against a module and put in the compiler's terms.
struct Recipe {
  Recipe(const Module& module, const ir::Interface& interface, const KernelOptions& given);

  /// Equal for two recipes just when they make the same kernel of a source.
  std::string key() const;

  uint32_t entry = 0;
  ir::OverrideValues values;
  ir::CompileOptions options;
};

}  // namespace lanework::runtime
