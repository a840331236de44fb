#pragma once

#include <string_view>

#include "base/source.h"
#include "ir/constant.h"

namespace lanework::wgsl {

/// The length of the numeric literal that starts the text, which starts with a digit or with a period and a
/// digit.
size_t number_length(std::string_view text);

/// The value of a whole numeric literal. Throws if its type cannot hold it.
ir::Constant number_value(std::string_view literal, Span span);

}  // namespace lanework::wgsl
