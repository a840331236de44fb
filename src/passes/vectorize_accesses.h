// The load and store vectoriser: merges accesses to adjacent scalars into one wide access.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "passes/neighbours.h"

namespace lanework::passes {

/// A target's rules for which accesses to merge.
class AccessPolicy {
 public:
  virtual ~AccessPolicy() = default;

  /// Classifies an access. Only accesses of the same kind are merged; nullopt excludes the access.
  virtual std::optional<uint32_t> kind_of(const Neighbour& access) const = 0;
  /// Whether to merge the members into one access of `scalars` (two to four) scalars. They are sorted by
  /// address, and include its first and last bytes. Reads may overlap or leave gaps.
  virtual bool accepts(std::span<const Neighbour> members, int64_t scalars) const = 0;
};

/// Merges accesses as the policy allows. If the members' bounds checks differ, it emits a branch: the merged
/// access runs if all of them pass, and the original accesses otherwise.
void vectorize_accesses(ir::Module& module, const AccessPolicy& policy);

}  // namespace lanework::passes
