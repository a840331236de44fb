// NVRTC 12 and 13 miscompile a loop that goes on while its counter has not wrapped past its own start, as in
// `for (k = first; k >= first; k += 3)`: they run it once, or drop its other exits. They are right if they
// cannot see that the start and the bound are the same value.
#pragma once

#include "ir/module.h"

namespace lanework::cuda {

/// The loop parameters whose first value must be hidden from NVRTC.
ir::SideTable<ir::Value, bool> counters_with_wrap_guards(const ir::Module& module);

}  // namespace lanework::cuda
