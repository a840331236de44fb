#pragma once

#include <cstdint>

#include "random/draft.h"

namespace lanework::random {

/// The uniform buffer `sizes` holds numbers up to this one.
constexpr uint32_t kLargestSize = 70;

struct GeneratorOptions {
  bool wild_indices = true;  ///< Whether some programs index out of bounds.
};

/// The draft of a valid program that ends, has no race, and has one right result in strict mode, but for the
/// payloads of NaNs. Its leading comments say how to run it; see compare.h.
Text generate(uint64_t seed, const GeneratorOptions& options = {});

/// The same of a small program that is shaped like a real kernel, with several dispatches to run.
Text generate_typical(uint64_t seed);

}  // namespace lanework::random
