// Finds where a NaN or an infinity comes from.
#pragma once

#include "check/findings.h"
#include "check/scene.h"

namespace lanework::check {

/// Whether an instruction computes floats. A cast of bits does not: that is how a kernel spells an infinity.
bool computes_floats(const ir::Inst& inst);

/// After such an instruction.
void check_numbers(const Stop& stop, Scene& scene, Findings& findings);

}  // namespace lanework::check
