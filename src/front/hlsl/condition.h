#pragma once

#include "front/hlsl/expander.h"

namespace lanework::hlsl {

/// Whether the expression of an `#if` holds. It runs to the end of the input.
bool evaluate_condition(Macros& macros, Expander::Input line);

}  // namespace lanework::hlsl
