// Operations across the lanes of a gang, in the order that op.def fixes.
#pragma once

#include "back/llvm/gang_values.h"
#include "back/llvm/mask.h"

namespace lanework::llvm {

/// A vector's active lanes, combined by a primitive into a scalar.
Val reduce(Code& code, const Mask& mask, ir::Op op, Scalar scalar, const Val& vector);

/// In each lane, the active lanes before it (and itself, if inclusive), combined.
Val scan(Code& code, const Mask& mask, ir::Op op, Scalar scalar, const Val& vector, bool inclusive);

/// The gang must be one subgroup.
void emit_subgroup_operation(Code& code, GangValues& values, const Mask& mask, const ir::Inst& inst);

}  // namespace lanework::llvm
