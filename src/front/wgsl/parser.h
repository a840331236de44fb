#pragma once

#include "front/wgsl/ast.h"

namespace lanework::wgsl {

/// Fills a module with the directives and declarations of its source.
void parse(ast::Module& module);

}  // namespace lanework::wgsl
