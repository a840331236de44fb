#pragma once

#include <array>
#include <bitset>
#include <cstdint>

#include "back/cuda/tensor_maps.h"
#include "passes/gpu/passes.h"

namespace lanework::cuda {

using Triple = std::array<uint32_t, 3>;

/// The largest buffer that can be passed by value.
constexpr uint32_t kCopyBytes = 128;
constexpr uint32_t kMostCopiedSlots = 256;

/// The size of the kernel parameter through which it is passed.
inline uint64_t copy_bytes(const ir::Variable& buffer) { return (buffer.type->size + 15) / 16 * 16; }

/// How a kernel must be launched.
struct Launch {
  uint32_t threads = 0;                        ///< Per block.
  uint32_t shared_bytes = 0;                   ///< Dynamic shared memory only.
  std::bitset<kMostCopiedSlots> copied_slots;  ///< The buffers that may be passed by value.
  std::bitset<kMostCopiedSlots> reread_slots;  ///< Those of which a block reads its own part several times.
  std::array<TensorMap, ir::kMostBulkShapes> tensor_maps{};
  uint32_t tensor_map_count = 0;
  passes::Packing packing{};
  passes::Coarsening coarsening{1, 1};

  bool copies(uint32_t slot) const { return slot < kMostCopiedSlots && copied_slots[slot]; }
  /// Whether a dispatch's block counts are sure to fit in an i32.
  bool can_cover(const Triple& workgroups) const;
  Triple blocks_for(const Triple& workgroups) const;
  /// How many blocks should run at a time, so that the `reread_bytes` of all the blocks stay in the cache
  /// while they are needed. It is 0 if there should be no limit.
  uint32_t wave_for(uint64_t reread_bytes, uint32_t blocks, uint32_t multiprocessors,
                    uint64_t cache_bytes) const;
  /// Whether a dispatch is large enough, and divides evenly enough, to benefit from this grouping.
  bool suits(const Triple& workgroups, uint32_t multiprocessors) const;
};

}  // namespace lanework::cuda
