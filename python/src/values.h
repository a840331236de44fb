// Packs Python values into the memory layout of a shader type.
#pragma once

#include <cstddef>
#include <vector>

#include "array.h"
#include "host/structured_array.h"

namespace lanework::python {

/// Whether this is a number, a dict, a list or a tuple.
bool is_plain_value(nb::handle value);

/// Packs a value by the rules of host/nested_value.h.
std::vector<std::byte> lay_out(nb::handle value, const Type& type);

/// Describes an array's dtype and shape. `array` must be the result of `Array::of(value)`.
host::ArrayType array_type_of(nb::handle value, const Array& array);
/// Repacks a host array into the layout of the repacker's type.
std::vector<std::byte> repack(nb::handle value, const Array& array, const host::Repacker& repacker);

}  // namespace lanework::python
