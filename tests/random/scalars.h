#pragma once

#include <cstdint>

#include "random/draft.h"

namespace lanework::random {

/// The draft of a small HLSL program that mixes every type of scalar that HLSL has, in arithmetic, in each
/// kind of memory, in waves and in atomics. It is run as those of `generate` are.
Text generate_scalars(uint64_t seed, bool has_64_bits = true);

}  // namespace lanework::random
