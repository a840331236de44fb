#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <vector>

namespace lanework::cpu {

/// The numbers up to a total, cut into a share for each thread. A thread works through its own share, so that
/// neighbouring workgroups, and the same ones next time, meet in one core's caches. Then it helps with the
/// others. Chunks shrink as a share runs out, so that uneven work ends together.
class Shares {
 public:
  struct Chunk {
    uint64_t first;
    uint64_t end;
  };

  /// No chunk but a share's last is shorter than `least_chunk`. Both counts are positive.
  Shares(uint64_t total, uint32_t count, uint64_t least_chunk);

  /// The next chunk of `share`, or of the first after it that has any, which `share` then names. Any number
  /// of threads may take at once.
  std::optional<Chunk> take(uint32_t& share);

  bool is_any_left() const;

 private:
  struct alignas(64) Share {
    std::atomic<uint64_t> next;
    uint64_t end;
  };

  std::vector<Share> shares_;
  uint64_t least_chunk_;
};

}  // namespace lanework::cpu
