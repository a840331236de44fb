// Allocates output arrays in the caller's array library.
#pragma once

#include "array.h"
#include "lanework/ops.h"

namespace lanework::python {

/// Returns a new C-order array of the same library and device as `like`. `model` must describe `like`.
nb::object empty_like(nb::handle like, const Array& model, const ops::Extents& shape, Dtype dtype);

}  // namespace lanework::python
