#include "back/cuda/launch.h"

#include <algorithm>

namespace lanework::cuda {
namespace {

uint32_t divide_rounding_up(uint32_t count, uint32_t size) {
  return count / size + (count % size != 0 ? 1 : 0);
}

/// Whether few enough blocks are partly idle, as the last one along an axis is if the count does not divide.
bool is_even_enough(uint32_t workgroups, uint32_t in_a_block) {
  return workgroups % in_a_block == 0 || workgroups >= 4 * in_a_block;
}

}  // namespace

bool Launch::can_cover(const Triple& workgroups) const {
  return uint64_t{workgroups[0]} * packing.parts <= INT32_MAX && workgroups[1] <= INT32_MAX;
}

Triple Launch::blocks_for(const Triple& workgroups) const {
  const uint32_t packed = divide_rounding_up(workgroups[0], packing.workgroups) * packing.parts;
  return {divide_rounding_up(packed, coarsening[0]), divide_rounding_up(workgroups[1], coarsening[1]),
          workgroups[2]};
}

uint32_t Launch::wave_for(uint64_t reread_bytes, uint32_t blocks, uint32_t multiprocessors,
                          uint64_t cache_bytes) const {
  // Per multiprocessor. Fewer threads cannot hide even the cache's latency, and more are hardly a limit.
  constexpr uint64_t kLeastThreads = 64;
  constexpr uint64_t kMostThreads = 512;
  // A large L2 cache has two partitions, and each may hold a copy of a line.
  const uint64_t resident = cache_bytes / 2 / multiprocessors / std::max<uint64_t>(reread_bytes / blocks, 1);
  return resident * threads >= kLeastThreads && resident * threads <= kMostThreads
             ? resident * multiprocessors
             : 0;
}

bool Launch::suits(const Triple& workgroups, uint32_t multiprocessors) const {
  // Per multiprocessor. With fewer, some would be idle or have too few warps to hide latency.
  constexpr double kLeastBlocks = 1.5;
  constexpr double kLeastThreads = 120;
  if (!can_cover(workgroups) || !is_even_enough(workgroups[0], packing.workgroups * coarsening[0]) ||
      !is_even_enough(workgroups[1], coarsening[1])) {
    return false;
  }
  const auto [x, y, z] = blocks_for(workgroups);
  const double blocks = 1.0 * x * y * z / multiprocessors;
  return blocks >= kLeastBlocks && blocks * threads >= kLeastThreads;
}

}  // namespace lanework::cuda
