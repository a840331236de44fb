#pragma once

#include "python.h"

namespace lanework::python {

/// Defines the functions that `lanework.ops` calls. All their arguments are required and positional.
void bind_ops(nb::module_& core);

}  // namespace lanework::python
