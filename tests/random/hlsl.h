#pragma once

#include <cstdint>

#include "random/draft.h"

namespace lanework::random {

/// The draft of a small HLSL program with what WGSL cannot say: barriers that some threads skip, fences, and
/// Direct3D's arithmetic. It is run as those of `generate` are.
Text generate_hlsl(uint64_t seed);

}  // namespace lanework::random
