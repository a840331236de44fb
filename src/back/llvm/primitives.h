#pragma once

#include "back/llvm/code.h"
#include "ir/op.h"

namespace lanework::llvm {

/// A primitive on scalars, or on vectors of one length, with `operand` the kind of the first. Whatever the
/// operands, as in an inactive lane, it neither traps nor gives poison.
Val emit_primitive(Code& code, ir::Op op, ir::Scalar operand, ir::Scalar result, const Vals& operands);

}  // namespace lanework::llvm
