// Passes for any target that is printed from the whole form, one file each.
#pragma once

#include "ir/module.h"
#include "passes/rewrite.h"

namespace lanework::passes {

/// Throws a CompileError where a kernel first uses a scalar that a language lacks, or has one of 8 bits in a
/// buffer.
void refuse_scalars(const ir::Module& module, ScalarSet lacking, std::string_view language);

/// Holds bf16, the 8-bit floats and the narrow integers in 32 bits. A buffer keeps its layout, with the bits
/// of each in the 16-bit type `stored`.
void widen_scalars(ir::Module& module, Scalar stored);

/// Does the arithmetic that a person would not have left in: on constants alone, with 0 or 1, and again for
/// the same place in the source. A small whole power becomes a product, as on the devices. What would be an
/// error in a constant expression is left as it is.
void tidy_arithmetic(ir::Module& module);

/// Leaves each component-wise operation with operands that every language has an overload for.
void match_overloads(ir::Module& module);

/// Puts that input in terms of the workgroup's id.
void compute_workgroup_index(ir::Module& module);

using MayBePassed = bool (*)(const Path& pointer);

/// Leaves only pointer arguments that may be passed. For any other, a copy of the callee knows the variable,
/// or is given it whole, and is given the indices.
void specialize_functions(ir::Module& module, MayBePassed may_be_passed);

/// Whether it points into memory that no other invocation sees.
bool is_unshared(const Path& pointer);

/// If a callee could reach writable shared memory in two ways, which WGSL forbids, passes no pointer to any.
void separate_aliases(ir::Module& module);

/// Declares a nameless variable where it gets its first value, so that one statement can do both.
void sink_declarations(ir::Module& module);

/// Leaves Inputs in the entry point alone, which passes them to the functions that need them.
void pass_inputs_down(ir::Module& module);

}  // namespace lanework::passes
