#include "runtime/cpu/schedule/bands.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <numeric>

namespace lanework::cpu {
namespace {

/// How many bytes can be expected to stay in a core's L2 cache, and in its L1 cache.
constexpr uint64_t kL2Bytes = 512 << 10;
constexpr uint64_t kL1Bytes = 32 << 10;
/// In bytes per row. A narrower band defeats the hardware prefetcher.
constexpr uint64_t kNarrowestBand = 256;
constexpr uint64_t kPage = 4096;
/// An idle thread steals from another's last band, so a band should be a small part of a thread's share.
constexpr uint64_t kBandsPerThread = 4;

}  // namespace

Bands::Run Bands::run_from(uint64_t number) const {
  const uint64_t in_plane = number % (width_ * height_);
  const uint64_t left = in_plane / (band_width_ * height_) * band_width_;
  const uint64_t width = std::min(band_width_, width_ - left);
  const uint64_t in_band = in_plane - left * height_;
  return {left + in_band % width, in_band / width, number / (width_ * height_), width - in_band % width};
}

uint64_t band_bytes_on_host() {
  static std::atomic<uint64_t> bytes = 0;
  if (bytes == 0) {
    // Use a third of L2. The rest is for the other data of each row of workgroups, and for conflict misses.
    const long cache = sysconf(_SC_LEVEL2_CACHE_SIZE);
    bytes = cache > 0 ? std::clamp<uint64_t>(cache / 3, kL1Bytes, kL2Bytes) : kL2Bytes / 2;
  }
  return bytes;
}

uint64_t count_bands(const llvm::Strips& strips, uint64_t buffer_bytes, uint64_t columns, uint32_t threads,
                     uint64_t band_bytes) {
  if (buffer_bytes <= kL1Bytes) return 1;
  const uint64_t wanted =
      std::max<uint64_t>(buffer_bytes / band_bytes, threads > 1 ? kBandsPerThread * threads : 1);
  if (strips.width == 0) return wanted;
  // If the rows start at only a few offsets in a page, they map to few cache sets however narrow the band is.
  const uint64_t pitch = columns * strips.width;
  if (buffer_bytes / pitch * std::gcd(pitch, kPage) > 2 * kL2Bytes) return 1;
  return std::clamp<uint64_t>(pitch / kNarrowestBand, 1, wanted);
}

}  // namespace lanework::cpu
