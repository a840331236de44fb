#pragma once

#include "front/wgsl/ast.h"

namespace lanework::wgsl {

/// Name resolution. Binds each name to its declaration, records which globals each global uses, and sorts the
/// globals topologically. Throws at an unknown or redeclared name, and at a dependency cycle.
void bind(ast::Module& module);

}  // namespace lanework::wgsl
