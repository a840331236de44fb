// Makes arrays of the libraries that callers use.
#pragma once

#include "array.h"
#include "lanework/ops.h"

namespace lanework::python {

/// A new array in C order, of the library and on the device of `like`, whose description is `model`.
nb::object empty_like(nb::handle like, const Array& model, const ops::Extents& shape, Dtype dtype);

}  // namespace lanework::python
