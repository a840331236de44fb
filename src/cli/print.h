#pragma once

#include "lanework/lanework.h"

namespace lanework::cli {

/// Prints a buffer as one line of JSON, which --bind reads back.
void print_value(const Buffer& buffer, const Type& type);

/// Prints a heading, a buffer's first values and their range.
void print_summary(const Buffer& buffer, const Type& type, std::string_view heading);

}  // namespace lanework::cli
