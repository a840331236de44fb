#pragma once

#include <cstdint>
#include <unordered_set>

#include "ir/module.h"

namespace lanework::passes {

enum class Rules : uint8_t {
  Wgsl,    ///< Whatever is loaded from writable memory varies, but for a function's own.
  Actual,  ///< One address gives every invocation one value, and a private variable holds what it is given.
};

/// What may differ between the invocations of a workgroup.
struct Variation {
  /// The branches whose conditions may, among those that decide whether a barrier is reached.
  std::unordered_set<const ir::Inst*> steering;
  ir::SideTable<ir::Variable, bool> statics;  ///< Of private variables, by the actual rules.
};

Variation find_variation(const ir::Module& module, Rules rules);

}  // namespace lanework::passes
