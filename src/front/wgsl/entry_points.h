#pragma once

#include <vector>

#include "front/wgsl/typed.h"
#include "ir/program.h"

namespace lanework::wgsl {

/// An interface, and the declaration behind each of its entry points and overrides.
struct Reflection {
  ir::Interface interface;
  std::vector<const ast::Decl*> entries;
  std::vector<const ast::Decl*> overrides;
};

/// Finds what each entry point uses. Throws if its stage forbids some of that, or if two of its resources
/// have one binding.
Reflection reflect(const typed::Module& module);

}  // namespace lanework::wgsl
