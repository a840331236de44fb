#pragma once

#include <vector>

#include "front/hlsl/ast.h"
#include "front/hlsl/token.h"

namespace lanework::hlsl {

/// Parses the tokens into `unit`, which keeps views of their text. Throws a CompileError at the first error.
void parse(std::vector<Token> tokens, ast::Unit& unit);

}  // namespace lanework::hlsl
