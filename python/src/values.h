// Python's own values, laid out by a shader's type.
#pragma once

#include <cstddef>
#include <vector>

#include "python.h"

namespace lanework::python {

/// Whether this is a number, a dict, a list or a tuple.
bool is_plain_value(nb::handle value);

/// A struct takes a dict of all its members, and an array, a vector or a matrix a sequence; nested sequences
/// of scalars may be flat. A number that its type cannot hold is refused.
std::vector<std::byte> lay_out(nb::handle value, const Type& type);

}  // namespace lanework::python
