#pragma once

#include "front/wgsl/ast.h"

namespace lanework::wgsl {

/// Ties each name to its declaration, notes which globals each global uses, and puts the globals in an order
/// in which they can be resolved. Throws at a name that is unknown or declared twice, and at a cycle.
void bind(ast::Module& module);

}  // namespace lanework::wgsl
