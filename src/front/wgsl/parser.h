#pragma once

#include "front/wgsl/ast.h"
#include "front/wgsl/wgsl.h"

namespace lanework::wgsl {

/// Fills a module with the directives and declarations of its source.
void parse(ast::Module& module, const std::optional<Extensions>& extensions = {});

}  // namespace lanework::wgsl
