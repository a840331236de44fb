// What the IR allows and WGSL does not, one file a pass. lower.cpp puts them in order.
#pragma once

#include "ir/module.h"

namespace lanework::passes {

/// Gives another number to each buffer whose own is taken, as HLSL's `b0`, `t0` and `u0` may be.
void separate_bindings(ir::Module& module);

/// Gives an atomic type to each part of a variable that an atomic operation reaches, and makes its other
/// loads and stores atomic too.
void declare_atomics(ir::Module& module);

/// WGSL has no fence, so each becomes a barrier.
void wait_at_fences(ir::Module& module);

/// Where control reaches a barrier by a condition that WGSL's analysis cannot prove uniform, tries the next
/// two. For what is uniform and still unproven, it takes the first invocation's, through
/// workgroupUniformLoad.
void prove_uniformity(ir::Module& module);

/// Makes each private variable that does not vary a variable of the entry point, which callees get pointers
/// to.
void pass_statics_down(ir::Module& module, const ir::SideTable<ir::Variable, bool>& varies);

/// For a kernel whose invocations may really part at a barrier: leaves one function, all of which they all
/// walk through.
void flatten_barriers(ir::Module& module);

/// Makes compare-exchange weak, with WGSL's struct for its result.
void weaken_compare_exchange(ir::Module& module);

/// WGSL cannot name the structs that builtins give. So those are only taken apart, and all else gets a copy.
void copy_result_structs(ir::Module& module);

/// Gives a Name to each constant that WGSL would refuse where it stands, such as a divisor of zero, and makes
/// infinities and NaNs from named bits. A named value is no constant expression.
void hide_constants(ir::Module& module);

/// Stores the zero that a variable in a loop starts with.
void zero_variables_in_loops(ir::Module& module);

/// WGSL refuses a loop that nothing leaves, so this adds an exit that is never taken.
void give_loops_an_exit(ir::Module& module);

}  // namespace lanework::passes
