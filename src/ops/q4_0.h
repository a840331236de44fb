#pragma once

#include "lanework/ops.h"

namespace lanework::ops {

/// Rows are interleaved in groups, padded with zeros, so that adjacent invocations read adjacent memory.
struct Q4_0::State {
  static constexpr uint32_t kGroupRows = 32;
  static constexpr uint32_t kBlockWords = 4;

  /// The word of a block that holds a weight, and the position of its lowest bit. Each word has the weights
  /// that one lane gives to the tensor cores, with a pair's second 16 bits above its first.
  static constexpr std::pair<uint32_t, uint32_t> nibble_of(uint32_t weight) {
    return {weight / 2 % kBlockWords, weight / 8 * 4 + weight % 2 * 16};
  }

  Device device;
  uint64_t n = 0;
  uint64_t k = 0;
  Buffer nibbles;        ///< [group][block][word][row]
  Buffer scales;         ///< [group][block][row], in f16.
  bool fits_f16 = true;  ///< Whether every weight is finite as an f16.

  static const State& of(const Q4_0& matrix) { return *matrix.state_; }
};

}  // namespace lanework::ops
