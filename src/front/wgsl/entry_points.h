#pragma once

#include <vector>

#include "front/wgsl/typed.h"
#include "ir/program.h"

namespace lanework::wgsl {

/// A module's interface, with the declaration of each of its entry points and overrides.
struct Reflection {
  ir::Interface interface;
  std::vector<const ast::Decl*> entries;
  std::vector<const ast::Decl*> overrides;
};

/// Finds the resources and overrides that each entry point statically uses. Throws if an entry point uses
/// something that its stage forbids, or two resources with the same group and binding.
Reflection reflect(const typed::Module& module);

}  // namespace lanework::wgsl
