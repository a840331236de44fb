#pragma once

#include <cstdint>

#include "back/llvm/abi.h"

namespace lanework::cpu {

/// A cache-blocked order of a grid's workgroups. Each plane is cut into vertical bands, and each band is
/// traversed row by row.
class Bands {
 public:
  /// Consecutive workgroups along x.
  struct Run {
    uint64_t x = 0;
    uint64_t y = 0;
    uint64_t z = 0;
    uint64_t count = 0;
  };

  /// No argument may be 0.
  Bands(uint64_t width, uint64_t height, uint64_t band_width)
      : width_(width), height_(height), band_width_(band_width) {}

  /// Returns the run from the workgroup at this position in the order to the right edge of its band.
  Run run_from(uint64_t number) const;

 private:
  uint64_t width_;
  uint64_t height_;
  uint64_t band_width_;
};

/// Returns how many bands to cut a dispatch into, if each of its `columns` of workgroups reads a strip of one
/// buffer. A band's strips should stay in one core's cache and in no other's: on some Xeons, lines that two
/// cores share are read at the speed of the last-level cache.
uint64_t count_bands(const llvm::Strips& strips, uint64_t buffer_bytes, uint64_t columns, uint32_t threads,
                     uint64_t band_bytes);
/// Returns how many bytes of a buffer one band should read on this machine.
uint64_t band_bytes_on_host();

}  // namespace lanework::cpu
