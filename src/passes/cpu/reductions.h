#pragma once

#include <optional>

#include "ir/module.h"

namespace lanework::passes {

/// A buffer that a kernel touches only by one kind of atomic, and never looks at. Each thread may fill a copy
/// of its own, to be merged at the end.
struct Reduction {
  const ir::Variable* buffer;
  ir::Op merge;  ///< The primitive that merges two copies.
  Scalar scalar;
};

std::vector<Reduction> find_reductions(const ir::Module& module);

}  // namespace lanework::passes
