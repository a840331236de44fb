#pragma once

#include <optional>

#include "ir/module.h"

namespace lanework::passes {

/// A buffer whose reduction can be privatised: the kernel accesses it only with one kind of atomic, and never
/// uses the old value. Each thread may accumulate into a private copy, and the copies are merged at the end.
struct Reduction {
  const ir::Variable* buffer;
  ir::Op merge;  ///< The primitive that merges two copies.
  Scalar scalar;
};

std::vector<Reduction> find_reductions(const ir::Module& module);

}  // namespace lanework::passes
