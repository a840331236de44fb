// Python's own values, laid out by a shader's type.
#pragma once

#include <cstddef>
#include <vector>

#include "array.h"
#include "host/structured_array.h"

namespace lanework::python {

/// Whether this is a number, a dict, a list or a tuple.
bool is_plain_value(nb::handle value);

/// By the rules of host/nested_value.h.
std::vector<std::byte> lay_out(nb::handle value, const Type& type);

/// `array` is what `Array::of` made of the value.
host::ArrayType array_type_of(nb::handle value, const Array& array);
/// Of an array on the host.
std::vector<std::byte> repack(nb::handle value, const Array& array, const host::Repacker& repacker);

}  // namespace lanework::python
