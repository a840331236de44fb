#pragma once

#include <cstdint>

#include "random/draft.h"

namespace lanework::random {

/// Generates the draft of a small HLSL program that uses what WGSL cannot express: barriers that some threads
/// skip, fences, and Direct3D's arithmetic. It is run like a program from `generate`.
Text generate_hlsl(uint64_t seed);

}  // namespace lanework::random
