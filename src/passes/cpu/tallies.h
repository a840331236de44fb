#pragma once

#include <optional>

#include "ir/module.h"

namespace lanework::passes {

/// The primitive that an atomic combines its operand with memory by, if any.
std::optional<ir::Op> combiner_of(ir::Op atomic);

/// A buffer that a kernel touches only by one kind of atomic, and never looks at. Each thread may fill a copy
/// of its own, to be merged at the end.
struct Tally {
  const ir::Variable* buffer;
  ir::Op merge;  ///< The primitive that merges two copies.
  ir::Scalar scalar;
};

std::vector<Tally> find_tallies(const ir::Module& module);

}  // namespace lanework::passes
