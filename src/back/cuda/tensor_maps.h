// The copy engine (TMA) reads a buffer through a *tensor map*, which the host makes for each launch.
//
// Ours describe one box, and not a tensor, so the host needs to know only an address and a stride. A map's
// axes are the box's words, its rows, and chunks of 16 bytes through the whole buffer. A copy of `r` rows
// starts at row `box_rows - r`, so that the rest fall off the map and become zeros; words go likewise; and
// the chunk makes up the address. That chunk may lie before the buffer, but the map's base may not, since the
// engine touches the base in place of whatever is off the map. So a fourth axis wraps round to
// `kChunksBefore` earlier.
#pragma once

#include <vector>

#include "ir/tensor_cores.h"

namespace lanework::cuda {

constexpr uint64_t kChunksBefore = 1 << 30;

struct TensorMap {
  static TensorMap of(const ir::Inst& bulk_copy);

  uint32_t slot = 0;
  uint32_t element_bytes = 0;
  ir::BulkShape shape;

  bool operator==(const TensorMap&) const = default;
};

/// The distinct maps of a kernel's bulk copies, in the order of its parameters.
std::vector<TensorMap> tensor_maps_of(const ir::Module& module);

}  // namespace lanework::cuda
