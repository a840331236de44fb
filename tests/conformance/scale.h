#pragma once

#include <string>

namespace lanework::conformance {

/// Returns a table of the time and memory needed to validate shaders of increasing size. It checks no
/// threshold.
std::string measure_validation();

}  // namespace lanework::conformance
