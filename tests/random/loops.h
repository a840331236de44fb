#pragma once

#include <cstdint>

#include "random/draft.h"

namespace lanework::random {

/// Generates the draft of a small program of the kind that GPU passes optimise: guards, then counted loops of
/// up to a few dozen iterations that run through buffers and past their ends. It is run like a program from
/// `generate`.
Text generate_loops(uint64_t seed);

}  // namespace lanework::random
