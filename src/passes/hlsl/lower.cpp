#include "passes/hlsl/lower.h"

#include <algorithm>

#include "passes/hlsl/passes.h"
#include "passes/pipeline.h"
#include "passes/text/passes.h"

namespace lanework::passes {
namespace {

/// `inout` copies a value in and out again. That is wrong for memory that other invocations see, and for an
/// element that may be out of bounds, where a load gives zero whatever was stored.
bool can_be_inout(const Path& pointer) {
  const ir::Space space = pointer.root->type->space;
  return (space == ir::Space::Function || space == ir::Space::Private) &&
         std::ranges::all_of(pointer.steps, [](const ir::Inst* step) {
           const ir::Value* index = step->operands[1];
           return index->is_constant() && index->bits() < step->operands[0]->type->element->count;
         });
}

}  // namespace

void lower_for_hlsl(ir::Module& module) {
  lower_tiles(module, kTilesForExport);
  refuse_scalars(module, ir::kNone, "HLSL");
  RUN(widen_scalars, Scalar::U16);
  RUN(tidy_arithmetic);  // Early, so that every constant index is known as one.
  RUN(match_overloads);
  RUN(specialize_functions, can_be_inout);
  RUN(drop_unused_pointers);
  RUN(match_waves);
  RUN(compute_workgroup_index);
  RUN(compute_inputs);
  RUN(zero_groupshared);
  RUN(check_bounds);
  RUN(address_by_bytes);
  RUN(match_interlocked);
  RUN(wrap_integers);
  RUN(replace_builtins);
  RUN(match_overloads);
  RUN(tidy_arithmetic);
  RUN(sink_declarations);
  RUN(pass_inputs_down);
}

}  // namespace lanework::passes
