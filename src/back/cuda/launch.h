#pragma once

#include <array>
#include <cstdint>

#include "passes/gpu/passes.h"

namespace lanework::cuda {

using Triple = std::array<uint32_t, 3>;

/// The size of a parameter that stands for a small buffer.
constexpr uint32_t kCopyBytes = 128;

/// How a kernel must be launched.
struct Launch {
  uint32_t threads = 0;       ///< Of a block.
  uint32_t shared_bytes = 0;  ///< The dynamic ones.
  uint32_t copied_slots = 0;  ///< A bit for each buffer whose bytes may be a parameter.
  passes::Packing packing{};
  passes::Coarsening coarsening{1, 1};

  bool copies(uint32_t slot) const { return slot < 32 && (copied_slots >> slot & 1) != 0; }
  /// Whether the blocks of a dispatch can be numbered.
  bool can_cover(const Triple& workgroups) const;
  Triple blocks_for(const Triple& workgroups) const;
  /// Whether a dispatch is large and even enough to gain by this grouping.
  bool suits(const Triple& workgroups, uint32_t multiprocessors) const;
};

}  // namespace lanework::cuda
