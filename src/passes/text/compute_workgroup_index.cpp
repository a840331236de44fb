// HLSL has no workgroup index input. WGSL defines it as uniform, but Dawn treats it as non-uniform and would
// reject a barrier that depends on it.
#include "passes/rewrite.h"
#include "passes/text/passes.h"

namespace lanework::passes {

using namespace ir;

void compute_workgroup_index(Module& module) {
  for (Function* function : module.functions) {
    rebuild_all(module, function->body, [&](Inst& inst, Builder& builder) {
      if (inst.op == Op::Input && inst.input == Input::WorkgroupIndex) {
        const auto of = [&](Input input, uint32_t axis) {
          return builder.extract(builder.input(input), builder.u32(axis));
        };
        Value* planes = builder.binary(Op::Mul, of(Input::WorkgroupId, 2), of(Input::NumWorkgroups, 1));
        Value* rows = builder.binary(Op::Add, planes, of(Input::WorkgroupId, 1));
        inst.op = Op::Add;
        inst.operands = {builder.binary(Op::Mul, rows, of(Input::NumWorkgroups, 0)),
                         of(Input::WorkgroupId, 0)};
      }
      keep(inst, builder);
    });
  }
}

}  // namespace lanework::passes
