#pragma once

#include "python.h"

namespace lanework::python {

/// Converts a dict, by the rules of host/sampler.h.
Sampler sampler_from(nb::handle value);

}  // namespace lanework::python
