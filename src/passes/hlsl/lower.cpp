#include "passes/hlsl/lower.h"

#include "passes/hlsl/passes.h"
#include "passes/pipeline.h"
#include "passes/text/passes.h"

namespace lanework::passes {

void lower_for_hlsl(ir::Module& module) {
  RUN(tidy_arithmetic);  // First, so that every constant index is known as one.
  RUN(match_overloads);
  RUN(specialize_functions);
  RUN(match_waves);
  RUN(compute_workgroup_index);
  RUN(compute_inputs);  // After all that adds inputs, and before the accesses, since it may add a buffer.
  RUN(zero_groupshared);
  RUN(check_bounds);
  RUN(address_by_bytes);
  RUN(match_interlocked);
  RUN(wrap_integers);
  RUN(replace_builtins);  // Late, since its helpers count on HLSL's own meanings.
  RUN(match_overloads);
  RUN(tidy_arithmetic);
  RUN(sink_declarations);
  RUN(pass_inputs_down);
}

}  // namespace lanework::passes
