#pragma once

#include <cstdint>

#include "random/draft.h"

namespace lanework::random {

/// Generates the draft of a small HLSL program that mixes all of HLSL's scalar types, in arithmetic, in each
/// kind of memory, in wave operations and in atomics. It is run like a program from `generate`.
Text generate_scalars(uint64_t seed, bool has_64_bits = true);

}  // namespace lanework::random
