#pragma once

#include "python.h"

namespace lanework::python {

/// What `lanework.ops` calls. Every argument is given, by position.
void bind_ops(nb::module_& core);

}  // namespace lanework::python
