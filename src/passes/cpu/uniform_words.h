// Specialising a kernel on the values of its uniforms.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ir/module.h"

namespace lanework::passes {

/// A 32-bit integer at a constant address in a buffer that nothing writes.
struct UniformWord {
  uint32_t slot = 0;
  uint32_t offset = 0;

  auto operator<=>(const UniformWord&) const = default;
};

struct KnownWord {
  UniformWord word;
  uint32_t value = 0;
};

/// Finds the words that would give better code as constants: the strides, the divisors, and what the tests
/// inside loops rest on. A word that is only added, or compared once, would gain nothing.
std::vector<UniformWord> words_that_matter(const ir::Module& module);

/// Replaces the reads of these words by constants.
void fix_words(ir::Module& module, std::span<const KnownWord> known);

}  // namespace lanework::passes
