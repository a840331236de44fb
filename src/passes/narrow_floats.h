// bf16 and the 8-bit floats in terms of integer arithmetic, for targets that lack them.
#pragma once

#include "ir/formula.h"

namespace lanework::passes {

/// The f32 that a u32's low bits stand for.
ir::Number decode_float(Scalar narrow, ir::Number bits);
/// The bits, in a u32, that an f32 converts to.
ir::Number encode_float(Scalar narrow, ir::Number x);

}  // namespace lanework::passes
