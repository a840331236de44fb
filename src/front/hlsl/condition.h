#pragma once

#include "front/hlsl/expander.h"

namespace lanework::hlsl {

/// Evaluates the condition of an `#if` or `#elif`, which extends to the end of `line`.
bool evaluate_condition(Macros& macros, Expander::Input line);

}  // namespace lanework::hlsl
