#include "ops/schedule.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace lanework::ops {
namespace {

constexpr uint64_t kMostBytesOfParts = 32 << 20;
/// The sums of a GPU's block, which are in registers.
constexpr double kMostSums = 128 * 256;

/// What a tiling costs one core or multiprocessor, in its cycles.
struct Costs {
  double step = 0;
  double block = 0;    ///< Apart from its steps.
  double latency = 0;  ///< Of a step, if no other block hides it.
  double kernel = 0;   ///< Of the one that adds the parts.
  double byte = 0;     ///< From memory, when every core reads.
};

struct Tiles {
  Tiles(const Workload& work, const Tiling& tiling)
      : rows(tiling.height * work.left_factors),
        left(rows * tiling.depth),
        right(tiling.width * tiling.depth),
        sums(rows * tiling.width),
        terms(sums * tiling.depth),
        bytes(left * work.left_bytes + right * work.right_bytes) {}

  double rows, left, right, sums, terms, bytes;
};

/// The figures are fitted to a Hopper GPU's times.
Costs costs_on_gpu(const Workload& work, Method method, const Tiling& tiling, TensorCores cores) {
  const Tiles tiles(work, tiling);
  const double elements = tiles.left + tiles.right;
  // Each multiplier is also bound by how quickly it can read its factors from workgroup memory.
  const double on_tensor_cores =
      cores == TensorCores::Warpgroup && tiling.height >= 64
          ? std::max(tiles.terms / 2048, (2 * tiles.left + tiles.right * (1 + tiles.rows / 64)) / 64) *
                (tiling.width < 256 ? 1.1 : 1)
          : std::max(tiles.terms / 1200, elements / 20);
  const double decoded = work.is_left_decoded ? tiles.left : 0;
  const double arithmetic = decoded / 90 + (method == Method::Narrow  ? on_tensor_cores
                                            : method == Method::Split ? 6 * on_tensor_cores + elements / 27
                                                                      : tiles.terms / 100 + elements / 9);
  const auto read = [&](uint64_t side, uint64_t whole) {
    return static_cast<double>(std::min(side, whole) * tiling.depth);
  };
  const double bytes = read(tiling.height, work.rows) * work.left_factors * work.left_bytes +
                       read(tiling.width, work.columns) * work.right_bytes;
  const double stages_ahead = std::clamp((112 << 10) / tiles.bytes - 2, 2.0, 6.0);
  // A small block has too few warps to hide its own arithmetic's latency.
  const double exposed = arithmetic * (method == Method::Plain ? 1.1 : 0.45) / (tiles.sums > 8192 ? 2 : 1) +
                         decoded / (tiling.height > 64 ? 72 : 36);
  return {.step = std::max({arithmetic, bytes / 57, 50.0}),
          .block = tiles.sums / (work.is_result_turned ? 3.5 : 5.6) + 190,
          .latency = 1200 / stages_ahead + exposed,
          .kernel = 6600,
          .byte = 1.0 / 20};
}

/// A block copies its factors before it multiplies them, and its sums go through the cache in each step. The
/// figures are fitted to a Zen 5's times.
Costs costs_on_cpu(const Workload& work, Method method, const Tiling& tiling, double lanes) {
  const Tiles tiles(work, tiling);
  const bool is_cached =
      static_cast<double>(work.depth) * (static_cast<double>(work.rows) * work.left_bytes +
                                         static_cast<double>(work.columns) * work.right_bytes) <
      1 << 20;
  const auto copying = [&](double elements, double side, bool is_turned, bool has_rows_along_depth) {
    const double runs = has_rows_along_depth != is_turned ? side : tiling.depth;
    return elements * (is_turned ? 11 : 2.3) / lanes + runs * (is_cached ? 1 : 10);
  };
  // Lanes that span several rows need shuffles. The last step stops at the end of the depth.
  const double rows_in_lanes = 2 * lanes / (work.is_left_decoded ? tiling.height : tiling.width);
  // Packed products take two terms at a time, and skip the registers of sums that are past an edge.
  const auto filled = [](uint64_t size, uint32_t side, double grain) {
    return std::min(std::ceil(static_cast<double>(size) / grain) * grain / (ceil_div(size, side) * side),
                    1.0);
  };
  const double share =
      method == Method::Narrow && !work.is_left_decoded
          ? filled(work.rows, tiling.height, 8) * filled(work.columns, tiling.width, 2 * lanes) / 2
          : 1;
  const double multiplying = share * (0.55 + 0.18 * std::max(rows_in_lanes - 1, 0.0)) * tiles.sums / lanes *
                             static_cast<double>(work.depth) /
                             std::max(ceil_div(work.depth, tiling.depth), 1U);
  return {
      .step = multiplying +
              copying(tiles.left * (work.is_left_decoded ? 2 : 1), tiles.rows, work.is_left_turned, true) +
              copying(tiles.right, tiling.width, work.is_right_turned, false) + tiles.sums / 4 / lanes,
      .block = (work.is_result_turned ? 10 : 2) * tiles.sums / lanes + 100,
      .kernel = 20000,
      .byte = 0.1};
}

}  // namespace

Schedule choose_schedule(const Call& call, const Workload& work, Method method,
                         std::span<const Tiling> tilings) {
  const Device& device = call.device();
  const TensorCores tensor_cores = device.tensor_cores();
  const uint64_t cores = device.cores();
  const auto share = [&](uint64_t count) {
    return static_cast<double>(work.batches * count) / static_cast<double>(cores);
  };
  const double bytes = share(work.depth * work.rows * work.left_factors) * work.left_bytes +
                       share(work.depth * work.columns) * work.right_bytes;
  Schedule best{.cycles = std::numeric_limits<double>::infinity()};
  for (size_t number = 0; number < tilings.size(); ++number) {
    const Tiling& tiling = tilings[number];

    const Costs costs = call.is_on_cpu() ? costs_on_cpu(work, method, tiling, device.lanes())
                                         : costs_on_gpu(work, method, tiling, tensor_cores);
    const uint64_t tiles =
        work.batches * ceil_div(work.rows, tiling.height) * ceil_div(work.columns, tiling.width);
    const uint32_t all_steps = std::max(ceil_div(work.depth, tiling.depth), 1U);
    // Splitting pays only if it fills the cores a few times.
    for (const uint64_t wanted : {uint64_t{1}, cores / tiles, 2 * cores / tiles, 4 * cores / tiles}) {
      const uint32_t steps = ceil_div(all_steps, std::max<uint64_t>(wanted, 1));
      const uint32_t splits = ceil_div(all_steps, steps);
      const bool is_deep = work.depth > kMostTermsInAChain && uint64_t{steps} * tiling.depth > kLongestChain;
      const uint64_t part_bytes =
          splits == 1 ? 0 : sizeof(float) * splits * work.rows * work.columns * work.left_factors;
      const double sums = Tiles(work, tiling).sums * (is_deep ? 2 : 1) * (method == Method::Split ? 2 : 1);
      if (work.batches * part_bytes > kMostBytesOfParts || (sums > kMostSums && !call.is_on_cpu())) continue;
      // Two warpgroups that shared rows would both decode them.
      if (work.is_left_decoded && !call.is_on_cpu() && sums > 256 * tiling.height) continue;
      const double busy = std::max(ceil_div(tiles * splits, cores) * (steps * costs.step + costs.block),
                                   steps * costs.latency + costs.block);
      const double reading = bytes * costs.byte;
      // Work and memory overlap only in part.
      const double cycles = std::max(busy, reading) +
                            (call.is_on_cpu() ? busy / 8 : std::min(busy, reading) / 2.5) +
                            (splits == 1 ? 0 : costs.kernel + 3 * share(part_bytes) * costs.byte);
      if (cycles < best.cycles) best = {number, splits, steps, is_deep, cycles};
    }
  }
  return best;
}

}  // namespace lanework::ops
