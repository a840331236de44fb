// What the IR allows and WGSL does not, one file a pass. lower.cpp puts them in order.
#pragma once

#include "ir/module.h"

namespace lanework::passes {

/// Where control reaches a barrier by a condition that WGSL's analysis cannot prove uniform, takes the first
/// invocation's, through workgroupUniformLoad.
void prove_uniformity(ir::Module& module);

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
