#pragma once

#include "lanework/lanework.h"

namespace lanework::cli {

/// Prints a buffer as one line of JSON, which --bind reads back.
void print_value(const Buffer& buffer, const Type& type);

/// Prints a binding's name and type, its first values and their range.
void print_summary(const Buffer& buffer, const Binding& binding);

}  // namespace lanework::cli
