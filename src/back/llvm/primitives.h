#pragma once

#include "back/llvm/code.h"
#include "ir/op.h"

namespace lanework::llvm {

/// A primitive on scalars, or on vectors of one length, with `operand` the kind of the first. Whatever the
/// operands, as in an inactive lane, it neither traps nor gives poison.
Val emit_primitive(Code& code, ir::Op op, Scalar operand, Scalar result, const Vals& operands);

/// Div or Rem of a vector of 32-bit integers by one scalar, by multiplying. What depends on the scalar alone
/// can leave a loop.
Val divide_by_scalar(Code& code, ir::Op op, Scalar scalar, const Val& dividends, const Val& divisor);

/// Dot4I8Packed or Dot4U8Packed on whole AVX2 registers, by an instruction that LLVM does not find by itself.
Val packed_dot_on_avx2(Code& code, ir::Op op, const Val& a, const Val& b);
/// The same by VNNI, on registers of eight or sixteen lanes.
Val packed_dot_on_vnni(Code& code, ir::Op op, const Val& a, const Val& b, uint32_t register_lanes);

/// Dot4I8Packed where no byte of `a` is negative, which is what both kinds of instruction are made for.
Val mixed_packed_dot(Code& code, const Val& a, const Val& b, bool has_vnni, uint32_t register_lanes);

}  // namespace lanework::llvm
