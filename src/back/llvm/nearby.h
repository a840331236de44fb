// Neighbouring invocations mostly read neighbouring texels, though no analysis can prove it of coordinates
// that are floats. So a gather from a texture first tests whether a few whole registers hold all that it
// needs.
#pragma once

#include <functional>

#include "back/llvm/gang.h"

namespace lanework::llvm {

bool may_be_nearby(const ir::Inst& read, const passes::VectorUnit& unit, uint32_t lanes);

/// Emits loads and permutations for when each eight lanes read within 16 texels from the first one's, and
/// `gather` for when they do not.
Vals read_nearby(const Gang& gang, const ir::Inst& read, const std::function<Vals()>& gather);

}  // namespace lanework::llvm
