// The load and store vectoriser: makes one access of those to neighbouring scalars.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "passes/neighbours.h"

namespace lanework::passes {

/// What a target wants merged.
class AccessPolicy {
 public:
  virtual ~AccessPolicy() = default;

  /// Nothing for an access that is to be left alone, and else a number that neighbours must share.
  virtual std::optional<uint32_t> kind_of(const Neighbour& access) const = 0;
  /// Whether to make one access of two to four scalars. The members stand lowest first, and reach from its
  /// first byte to its last. Reads may overlap or leave gaps.
  virtual bool accepts(std::span<const Neighbour> members, int64_t scalars) const = 0;
};

/// Where the members' bounds checks differ, the merged access runs if they all pass, and the originals if
/// not.
void vectorize_accesses(ir::Module& module, const AccessPolicy& policy);

}  // namespace lanework::passes
