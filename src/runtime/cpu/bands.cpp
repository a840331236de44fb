#include "runtime/cpu/bands.h"

#include <unistd.h>

#include <algorithm>
#include <numeric>

namespace lanework::cpu {
namespace {

/// What may be expected to stay in a core's second cache, and in its first.
constexpr uint64_t kCachedBytes = 512 << 10;
constexpr uint64_t kNearestBytes = 32 << 10;
/// Of each row. Less than this wastes the processor's own prefetching.
constexpr uint64_t kNarrowestBand = 256;
constexpr uint64_t kPage = 4096;
/// A thread that has finished helps with another's last band, which should be a small part of its share.
constexpr uint64_t kBandsAThread = 4;

}  // namespace

Bands::Run Bands::run_from(uint64_t number) const {
  const uint64_t in_plane = number % (width_ * height_);
  const uint64_t left = in_plane / (band_width_ * height_) * band_width_;
  const uint64_t width = std::min(band_width_, width_ - left);
  const uint64_t in_band = in_plane - left * height_;
  return {left + in_band % width, in_band / width, number / (width_ * height_), width - in_band % width};
}

uint64_t band_bytes_on_host() {
  // The rest is for what each row of workgroups brings, and for pages that share sets.
  static const long kSecondCache = sysconf(_SC_LEVEL2_CACHE_SIZE);
  return kSecondCache > 0 ? std::clamp<uint64_t>(kSecondCache / 3, kNearestBytes, kCachedBytes)
                          : kCachedBytes / 2;
}

uint64_t count_bands(const llvm::Strips& strips, uint64_t buffer_bytes, uint64_t columns, uint32_t threads,
                     uint64_t band_bytes) {
  if (buffer_bytes <= kNearestBytes) return 1;
  const uint64_t wanted =
      std::max<uint64_t>(buffer_bytes / band_bytes, threads > 1 ? kBandsAThread * threads : 1);
  if (strips.width == 0) return wanted;
  // Rows that start at few places in a page use few of a cache's sets, however narrow the band.
  const uint64_t pitch = columns * strips.width;
  if (buffer_bytes / pitch * std::gcd(pitch, kPage) > 2 * kCachedBytes) return 1;
  return std::clamp<uint64_t>(pitch / kNarrowestBand, 1, wanted);
}

}  // namespace lanework::cpu
