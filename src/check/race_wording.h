#pragma once

#include <cstdint>

#include "check/findings.h"
#include "check/scene.h"

namespace lanework::check {

/// One side of a race.
struct RacingAccess {
  const Site* site = nullptr;
  Use use = Use::Read;
  const ir::Variable* variable = nullptr;
  std::string element;
  uint32_t lane = 0;
  uint64_t workgroup = 0;
  bool is_other_component = false;  ///< It wrote another component of the vector.
  bool is_lane_unknown = false;     ///< Its invocation is unknown; only its workgroup is known.
};

/// Describes a data race between two accesses, given in the order in which they ran.
Description describe_race(const RacingAccess& earlier, const RacingAccess& later, bool is_same_value,
                          const Scene& scene);

}  // namespace lanework::check
