#pragma once

#include <string>

namespace lanework::conformance {

/// A table of the time and memory that validating ever larger shaders takes. It reports, and judges nothing.
std::string measure_validation();

}  // namespace lanework::conformance
