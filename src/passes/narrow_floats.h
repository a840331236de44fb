// Software conversions of bf16 and the 8-bit floats, for targets that lack them.
#pragma once

#include "ir/formula.h"

namespace lanework::passes {

/// Converts the narrow float in the low bits of a u32 to an f32.
ir::Number decode_float(Scalar narrow, ir::Number bits);
/// Converts an f32 to the narrow float, and returns its bits in a u32.
ir::Number encode_float(Scalar narrow, ir::Number x);

}  // namespace lanework::passes
