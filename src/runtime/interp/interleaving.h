// Runs a dispatch in one of the other orders that WGSL allows.
#pragma once

#include <functional>

#include "runtime/interp/observer.h"

namespace lanework::interp {

struct Interleaving {
  enum class Style : uint8_t {
    Lockstep,   ///< One workgroup at a time, as `interp` runs it.
    Backwards,  ///< One invocation at a time up to each barrier, from the last.
    Coarse,     ///< The same, in a random order.
    Fine,       ///< Invocations of several workgroups take random turns between atomics.
  };

  Style style = Style::Lockstep;
  uint64_t seed = 0;
  /// The number of the workgroup that starts at each turn.
  std::function<uint64_t(uint64_t turn)> workgroup_at;
};

/// Called after each atomic, with the number of its workgroup.
using AtomicWatcher = std::function<void(const Stop&, uint64_t workgroup)>;

/// Only atomics can tell these orders apart, unless the kernel has a race. A subgroup stays in lockstep if
/// the kernel has subgroup operations or fences.
runtime::Outcome run_interleaved(const ir::Module& module, uint32_t subgroup_size,
                                 const runtime::Dispatch& dispatch, const Interleaving& order,
                                 const AtomicWatcher& watch);

}  // namespace lanework::interp
