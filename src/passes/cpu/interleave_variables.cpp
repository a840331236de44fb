#include "passes/cpu/passes.h"
#include "passes/emitter.h"
#include "passes/rewrite.h"

namespace lanework::passes {

using namespace ir;

void interleave_variables(Module& module, uint32_t lanes) {
  for (Variable* variable : module.variables) {
    if (variable->space == Space::Function) variable->type = module.types.array(variable->type, lanes);
  }
  rebuild_all(module, module.entry().body, [&](Inst& inst, Builder& builder) {
    if (inst.place.variable && inst.place.variable->space == Space::Function && inst.op != Op::Clear) {
      // In the planar layout the scale is the size of the one scalar that is accessed.
      Emitter emit(builder);
      const Number lane = emit(input_axis(builder, Input::LocalInvocationIndex, 0)) & (lanes - 1);
      inst.operands[0] = Emitter::value(emit(inst.operands[0]) * lanes + lane);
      inst.place.displacement *= lanes;
    }
    keep(inst, builder);
  });
}

}  // namespace lanework::passes
