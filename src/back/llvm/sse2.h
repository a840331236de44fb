// What SSE2 has no instruction for. LLVM would call the math library once for each lane.
#pragma once

#include "back/llvm/code.h"
#include "ir/op.h"

namespace lanework::llvm {

/// Emits Floor, Ceil, Trunc or Round of f32 or f64.
Val round_on_sse2(Code& code, ir::Op op, const Val& x);

/// Emits a fused multiply-add of f32.
Val fma_on_sse2(Code& code, const Vals& x);

}  // namespace lanework::llvm
