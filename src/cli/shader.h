#pragma once

#include <string>

#include "cli/options.h"
#include "lanework/lanework.h"

namespace lanework::cli {

/// Loads a module and prints its warnings. Its `// lanework:` comments may define further macros.
Module load_module(const std::string& path, std::map<std::string, std::string> defines);

/// A module and its settings. The command line takes precedence over the module's `// lanework:` comments.
struct Shader {
  explicit Shader(const Options& options);

  const EntryPoint& entry() const { return module.entry_point(kernel_options.entry); }
  const Binding& binding(const std::string& target) const { return module.binding(target, entry()); }

  Module module;
  Settings settings;
  KernelOptions kernel_options;
};

}  // namespace lanework::cli
