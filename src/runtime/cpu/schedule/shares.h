#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>

#include "runtime/cpu/schedule/small_buffer.h"

namespace lanework::cpu {

/// A work-stealing scheduler that cuts [0, total) into one contiguous share per thread. A thread works
/// through its own share first, so that neighbouring workgroups, and the same ones in the next dispatch, use
/// one core's caches. Then it steals from the others. Chunks shrink as a share runs out (guided
/// self-scheduling), which balances uneven work.
class Shares {
 public:
  struct Chunk {
    uint64_t first;
    uint64_t end;
  };

  /// Only a share's last chunk can be shorter than `least_chunk`. `count` and `least_chunk` must be positive.
  Shares(uint64_t total, uint32_t count, uint64_t least_chunk);

  /// Takes the next chunk of `share`. If that is empty, steals from the next non-empty share and updates
  /// `share` to it. Thread-safe.
  std::optional<Chunk> take(uint32_t& share);

  bool is_any_left() const;

 private:
  struct alignas(64) Share {
    std::atomic<uint64_t> next;
    uint64_t end;
  };

  SmallBuffer<16 * sizeof(Share)> memory_;
  Share only_;  ///< Serves all threads if there is no memory for more.
  std::span<Share> shares_;
  uint64_t least_chunk_;
};

}  // namespace lanework::cpu
