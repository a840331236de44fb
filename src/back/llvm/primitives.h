#pragma once

#include "back/llvm/code.h"
#include "ir/op.h"

namespace lanework::llvm {

/// Emits a primitive on scalars, or on vectors of one length. `operand` is the first operand's type. It never
/// traps or yields poison, even on the arbitrary values of an inactive lane.
Val emit_primitive(Code& code, ir::Op op, Scalar operand, Scalar result, const Vals& operands);

/// Emits Div or Rem of a vector of 32-bit integers by one scalar, as a multiplication by the reciprocal. LLVM
/// can hoist the reciprocal if the divisor is loop-invariant.
Val divide_by_scalar(Code& code, ir::Op op, Scalar scalar, const Val& dividends, const Val& divisor);

/// Emits Dot4I8Packed or Dot4U8Packed on whole AVX2 registers with pmaddwd, which LLVM does not select
/// itself.
Val packed_dot_on_avx2(Code& code, ir::Op op, const Val& a, const Val& b);
/// The same with VNNI, on registers of eight or sixteen lanes.
Val packed_dot_on_vnni(Code& code, ir::Op op, const Val& a, const Val& b, uint32_t register_lanes,
                       const Val& addend);

/// Emits `addend` plus a Dot2Bf16, on whole AVX-512 registers.
Val bf16_dot(Code& code, const Val& a, const Val& b, const Val& addend);

/// Emits `addend` plus a Dot4I8Packed where no byte of `a` is negative. This maps directly to the
/// unsigned-by-signed instructions of both AVX2 and VNNI.
Val mixed_packed_dot(Code& code, const Val& a, const Val& b, bool has_vnni, uint32_t register_lanes,
                     const Val& addend);

}  // namespace lanework::llvm
