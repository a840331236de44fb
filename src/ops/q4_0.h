#pragma once

#include "lanework/ops.h"

namespace lanework::ops {

/// Rows are interleaved in groups of 16, padded with zeros, so that adjacent invocations read adjacent
/// memory.
struct Q4_0::State {
  static constexpr uint32_t kGroupRows = 16;
  static constexpr uint32_t kBlockWords = 4;

  Device device;
  uint64_t n = 0;
  uint64_t k = 0;
  /// [group][block][word][row] for a CPU's vectors, and [group][block][row][word] for a GPU's threads.
  Buffer nibbles;
  Buffer scales;         ///< [group][block][row], in f16.
  bool fits_f16 = true;  ///< Whether every weight is finite as an f16.

  static const State& of(const Q4_0& matrix) { return *matrix.state_; }
};

}  // namespace lanework::ops
