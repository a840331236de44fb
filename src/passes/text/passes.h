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

/// Folds constants, drops identities with 0 and 1, and shares values that come from the same source
/// expression. A small whole power becomes a product, as on the devices. Arithmetic that would be an error in
/// a constant expression is not folded.
void tidy_arithmetic(ir::Module& module);

/// Converts the operands of component-wise operations to shapes that both languages have overloads for.
void match_overloads(ir::Module& module);

/// Computes the input WorkgroupIndex from the workgroup's id.
void compute_workgroup_index(ir::Module& module);

using MayBePassed = bool (*)(const Path& pointer);

/// Removes the pointer arguments that `may_be_passed` rejects, by cloning the callee. The clone names the
/// variable itself, or takes a pointer to all of it, and takes the indices as arguments.
void specialize_functions(ir::Module& module, MayBePassed may_be_passed);

/// Whether it points into memory that no other invocation sees.
bool is_unshared(const Path& pointer);

/// If a callee could reach writable shared memory by two routes, which WGSL forbids, specialises functions
/// until no pointer to shared memory is passed.
void separate_aliases(ir::Module& module);

/// Declares a nameless variable where it gets its first value, so that one statement can do both.
void sink_declarations(ir::Module& module);

/// Moves all Input instructions to the entry point, which passes their values to the functions that need
/// them.
void pass_inputs_down(ir::Module& module);

}  // namespace lanework::passes
