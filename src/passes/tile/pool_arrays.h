#pragma once

#include <span>
#include <vector>

#include "ir/module.h"

namespace lanework::passes {

/// Makes the workgroup arrays of tiles share one variable where their lifetimes are disjoint and their types
/// agree. A lifetime starts at the barrier, or the scope for one, that precedes the array's first write.
/// Returns the arrays that follow another in their variable, for which that barrier is needed.
std::vector<const ir::Variable*> pool_arrays(ir::Module& module, const ir::Block& body,
                                             std::span<ir::Variable* const> arrays);

}  // namespace lanework::passes
