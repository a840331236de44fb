// What the IR allows and WGSL does not, one file a pass. lower.cpp puts them in order.
#pragma once

#include "ir/textures.h"

namespace lanework::passes {

/// Renumbers each buffer whose binding number is already taken, as happens with HLSL's `b0`, `t0` and `u0`.
void separate_bindings(ir::Module& module);

/// Gives textures and their operations the types that WGSL needs, and refuses what it lacks. For a kernel
/// from HLSL it also checks the bounds of loads and stores, and takes a storage texture's format from
/// `handles`.
void match_texture_functions(ir::Module& module, const ir::Handles& handles, bool is_from_hlsl);

/// Gives an atomic type to each part of a variable that an atomic operation reaches, and makes its other
/// loads and stores atomic too.
void declare_atomics(ir::Module& module);

/// WGSL has no fence, so each becomes a barrier.
void wait_at_fences(ir::Module& module);

/// Makes the conditions that control a barrier pass WGSL's uniformity analysis, with the two functions below.
/// A condition that is uniform but still unproven is broadcast from the first invocation through
/// workgroupUniformLoad.
void prove_uniformity(ir::Module& module);

/// Turns each private variable that is uniform into a variable of the entry point, and passes callees a
/// pointer to it.
void pass_statics_down(ir::Module& module, const ir::SideTable<ir::Variable, bool>& varies);

/// For a kernel whose invocations may really diverge at a barrier: inlines everything, and has every
/// invocation walk through the whole function under an "active" flag.
void flatten_barriers(ir::Module& module);

/// Makes compare-exchange weak, with WGSL's struct for its result.
void weaken_compare_exchange(ir::Module& module);

/// WGSL cannot name the struct types that builtins return. So only Extract uses such a result, and every
/// other user gets a copy in a declared struct.
void copy_result_structs(ir::Module& module);

/// Gives a Name to each constant that WGSL would refuse where it stands, such as a divisor of zero, and makes
/// infinities and NaNs from named bits. A named value is no constant expression.
void hide_constants(ir::Module& module);

/// Stores the zero that a variable in a loop starts with.
void zero_variables_in_loops(ir::Module& module);

/// WGSL refuses a loop that nothing leaves, so this adds an exit that is never taken.
void give_loops_an_exit(ir::Module& module);

}  // namespace lanework::passes
