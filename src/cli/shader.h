#pragma once

#include <string>

#include "cli/options.h"
#include "lanework/lanework.h"

namespace lanework::cli {

constexpr std::string_view kSame = "same:";

/// Loads a module and prints its warnings. Its `// lanework:` comments may define further macros.
Module load_module(const std::string& path, const Settings& settings);

/// A binding, and for a texture one of its levels.
struct Place {
  const Binding* binding = nullptr;
  uint32_t level = 0;

  /// Such as "image" or "image@1".
  std::string name() const;
};

/// A module and its settings. The command line takes precedence over the module's `// lanework:` comments.
struct Shader {
  explicit Shader(const Options& options);

  const EntryPoint& entry() const { return module.entry_point(kernel_options.entry); }
  const Binding& binding(const std::string& target) const { return module.binding(target, entry()); }
  /// Resolves TARGET or TARGET@LEVEL.
  Place place(const std::string& target) const;
  /// Returns null if there is none.
  const Assignment* bind_of(Place wanted) const;
  /// The place whose memory a source of the form `same:TARGET` names.
  std::optional<Place> owner_of(const std::string& source) const;
  /// What --format gives, or else nothing.
  std::string format_of(const Binding& binding) const;

  Module module;
  Settings settings;
  KernelOptions kernel_options;
};

}  // namespace lanework::cli
