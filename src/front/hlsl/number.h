#pragma once

#include <string_view>

#include "base/source.h"
#include "ir/constant.h"

namespace lanework::hlsl {

/// The value of a literal. One without a suffix is abstract. Throws a CompileError if it is malformed.
ir::Constant number_value(std::string_view literal, Span span);

}  // namespace lanework::hlsl
