#include "passes/wgsl/lower.h"

#include "passes/pipeline.h"
#include "passes/text/passes.h"
#include "passes/textures/passes.h"
#include "passes/wgsl/passes.h"

namespace lanework::passes {

void lower_for_wgsl(ir::Module& module, const ir::Handles& handles, bool is_from_hlsl) {
  lower_tiles(module, kTilesForExport);
  refuse_scalars(module, scalars_of_size(8), "WGSL");
  RUN(widen_scalars, Scalar::F16);
  RUN(separate_bindings);
  RUN(resolve_handles);
  RUN(match_texture_functions, handles, is_from_hlsl);
  RUN(separate_aliases);
  RUN(wait_at_fences);
  RUN(declare_atomics);
  RUN(weaken_compare_exchange);  // Early, while a front end's pattern is intact.
  RUN(copy_result_structs);
  RUN(match_overloads);
  RUN(tidy_arithmetic);
  RUN(hide_constants);
  RUN(sink_declarations);
  RUN(compute_workgroup_index);
  RUN(prove_uniformity);
  RUN(zero_variables_in_loops);
  RUN(give_loops_an_exit);
  RUN(pass_inputs_down);
}

}  // namespace lanework::passes
