// NVRTC 12 and 13 miscompile a loop that continues until its induction variable wraps past its initial value,
// as in `for (k = first; k >= first; k += 3)`: they run it once, or drop its other exits. They compile it
// correctly if they cannot see that the initial value and the bound are the same.
#pragma once

#include "ir/module.h"

namespace lanework::cuda {

/// Finds the loop parameters whose initial value must be hidden from NVRTC.
ir::SideTable<ir::Value, bool> counters_with_wrap_guards(const ir::Module& module);

}  // namespace lanework::cuda
