#pragma once

#include <cstdint>
#include <unordered_set>

#include "ir/module.h"

namespace lanework::passes {

enum class Rules : uint8_t {
  Wgsl,    ///< Every load from writable memory is non-uniform, except from function variables.
  Actual,  ///< A load from a uniform address is uniform, and private variables are tracked by data flow.
};

/// What may differ between the invocations of a workgroup.
struct Variation {
  /// The branches with a possibly non-uniform condition that a barrier is control-dependent on.
  std::unordered_set<const ir::Inst*> divergent_branches;
  /// Which private variables may be non-uniform, under Rules::Actual.
  ir::SideTable<ir::Variable, bool> statics;
};

Variation find_variation(const ir::Module& module, Rules rules);

}  // namespace lanework::passes
