#pragma once

#include <vector>

#include "front/hlsl/ast.h"
#include "front/hlsl/token.h"

namespace lanework::hlsl {

/// The tree refers to the tokens' texts. Throws a CompileError at the first fault.
void parse(std::vector<Token> tokens, ast::Unit& unit);

}  // namespace lanework::hlsl
