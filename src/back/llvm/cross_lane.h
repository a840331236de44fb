// Cross-lane operations on a gang. Reductions and scans combine lanes in the order that op.def specifies.
#pragma once

#include "back/llvm/gang_values.h"
#include "back/llvm/mask.h"

namespace lanework::llvm {

/// Reduces a vector's active lanes to a scalar with the primitive `op`.
Val reduce(Code& code, const Mask& mask, ir::Op op, Scalar scalar, const Val& vector);

/// Returns the inclusive or exclusive prefix scan of a vector's active lanes.
Val scan(Code& code, const Mask& mask, ir::Op op, Scalar scalar, const Val& vector, bool inclusive);

/// The gang must be one subgroup.
void emit_subgroup_operation(Code& code, GangValues& values, const Mask& mask, const ir::Inst& inst);

}  // namespace lanework::llvm
