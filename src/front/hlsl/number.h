#pragma once

#include <string_view>

#include "base/source.h"
#include "ir/constant.h"

namespace lanework::hlsl {

/// Returns the value of a numeric literal, which has an abstract type if it has no suffix. Throws a
/// CompileError if the literal is malformed.
ir::Constant number_value(std::string_view literal, Span span);

}  // namespace lanework::hlsl
