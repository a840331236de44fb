#include "ops/products.h"

#include <algorithm>
#include <cmath>

namespace lanework::ops {
namespace {

// The estimate is in cycles of a multiprocessor, with the figures of an H100.
constexpr double kCacheBytesInACycle = 36;
constexpr double kMemoryBytesInACycle = 13;
constexpr double kCyclesOfAStep = 160;  ///< For its barrier and its addresses.
constexpr double kCyclesOfABlock = 2500;
constexpr double kCyclesOfAKernel = 5000;

/// A block's terms are added in two levels if it has more than this.
constexpr uint64_t kMostTermsInAChain = 1 << 16;
constexpr uint64_t kMostBytesOfParts = 32 << 20;

double cycles_of_a_step(const Workload& work, Method method, const Tiling& tiling, bool has_warpgroups) {
  const double rows = tiling.height * work.left_factors;
  const double left = rows * tiling.depth;
  const double right = tiling.width * tiling.depth;
  const double terms = left * tiling.width;
  // Each multiplier is also bound by how quickly it can read its factors from workgroup memory.
  const double on_tensor_cores = has_warpgroups && tiling.height >= 64
                                     ? std::max(terms / 2048, (2 * left + right * (1 + rows / 64)) / 64) *
                                           (tiling.width < 256 ? 1.06 : 1)
                                     : std::max(terms / 1200, (left + right) / 16);
  const double arithmetic = method == Method::Narrow  ? on_tensor_cores
                            : method == Method::Split ? 6 * on_tensor_cores + (left + right) / 14
                                                      : terms / 110 + (left + right) / 8;
  return std::max({arithmetic + left * work.left_cycles, kCyclesOfAStep,
                   (left * work.left_bytes + right * work.right_bytes) / kCacheBytesInACycle});
}

}  // namespace

Schedule choose_schedule(const Device& device, const Workload& work, Method method,
                         std::span<const Tiling> tilings) {
  const bool has_warpgroups = device.tensor_cores() == TensorCores::Warpgroup;
  const uint64_t cores = device.cores();
  const double results = static_cast<double>(work.batches * work.rows * work.columns * work.left_factors);
  const double bytes = static_cast<double>(work.batches * work.depth) *
                       (static_cast<double>(work.rows * work.left_factors) * work.left_bytes +
                        static_cast<double>(work.columns) * work.right_bytes);
  const double to_read = bytes / kMemoryBytesInACycle / static_cast<double>(cores);
  Schedule best;
  double least = std::numeric_limits<double>::infinity();
  for (size_t number = 0; number < tilings.size(); ++number) {
    const Tiling& tiling = tilings[number];
    const uint64_t tiles =
        work.batches * ceil_div(work.rows, tiling.height) * ceil_div(work.columns, tiling.width);
    const uint32_t all_steps = std::max(ceil_div(work.depth, tiling.depth), 1U);
    const double step = cycles_of_a_step(work, method, tiling, has_warpgroups);
    const double area = tiling.height * tiling.width * work.left_factors;
    // Splitting pays only if it fills the multiprocessors, once or twice.
    for (const uint64_t wanted : {uint64_t{1}, cores / tiles, 2 * cores / tiles, 4 * cores / tiles}) {
      const uint32_t steps = ceil_div(all_steps, std::max<uint64_t>(wanted, 1));
      const uint32_t splits = ceil_div(all_steps, steps);
      const bool is_deep = uint64_t{steps} * tiling.depth > kMostTermsInAChain;
      const double part_bytes = splits == 1 ? 0 : sizeof(float) * results * splits;
      // Two levels of sums take twice the registers.
      if (part_bytes > kMostBytesOfParts || (is_deep && area > 128 * 64)) continue;
      // Small blocks share a multiprocessor, and so hide each other's start and end.
      const double waves = ceil_div(tiles * splits, cores);
      const double overhead = area / 8 + kCyclesOfABlock * std::min(area / (128 * 256), 1.0);
      const double busy = waves * (steps * step + overhead);
      const double cycles = std::max(busy, to_read) + busy / 8 +
                            (splits == 1 ? 0
                                         : kCyclesOfAKernel + 2 * part_bytes / kCacheBytesInACycle /
                                                                  static_cast<double>(cores));
      if (cycles < least) best = {number, splits, steps, is_deep};
      least = std::min(least, cycles);
    }
  }
  if (const char* t = std::getenv("LW_TILE")) {
    best.tiling = std::atoi(t);
    const uint32_t all = ceil_div(work.depth, tilings[best.tiling].depth);
    best.steps = ceil_div(all, std::atoi(std::getenv("LW_SPLITS")));
    best.splits = ceil_div(all, best.steps);
  }
  if (std::getenv("LW_SHOW"))
    std::printf("[%ux%ux%u /%u] ", tilings[best.tiling].height, tilings[best.tiling].width,
                tilings[best.tiling].depth, best.splits),
        std::fflush(stdout);
  return best;
}

}  // namespace lanework::ops
