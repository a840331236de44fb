#pragma once

#include <cstdint>

#include "random/draft.h"

namespace lanework::random {

/// The draft of a small program of the kind that GPU passes look for: guards, then counted loops of up to
/// some dozens of trips that walk through buffers and over their ends. It is run as those of `generate` are.
Text generate_loops(uint64_t seed);

}  // namespace lanework::random
