#pragma once

#include <string_view>

#include "base/source.h"
#include "ir/constant.h"

namespace lanework::wgsl {

/// Returns the length of the numeric literal at the start of `text`, which must begin with a digit, or with a
/// period and a digit.
size_t number_length(std::string_view text);

/// Returns the value of a complete numeric literal. Throws if its type cannot represent it.
ir::Constant number_value(std::string_view literal, Span span);

}  // namespace lanework::wgsl
