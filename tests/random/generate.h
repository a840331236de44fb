#pragma once

#include <cstdint>

#include "random/draft.h"

namespace lanework::random {

/// The largest value in the uniform buffer `sizes`.
constexpr uint32_t kLargestSize = 70;

struct GeneratorOptions {
  bool wild_indices = true;  ///< Whether some programs index out of bounds.
};

/// Generates the draft of a valid, terminating, race-free program. In strict mode its result is
/// deterministic, except for NaN payloads. Its leading comments say how to run it; see compare.h.
Text generate(uint64_t seed, const GeneratorOptions& options = {});

/// Like `generate`, but the program is small, resembles a real kernel, and has several dispatches.
Text generate_typical(uint64_t seed);

}  // namespace lanework::random
