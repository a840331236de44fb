#include "passes/emitter.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {

using namespace ir;

void merge_workgroups(Module& module, uint32_t factor) {
  const auto [width, height, depth] = module.workgroup_size;
  const uint32_t merged_width = module.workgroup_size[0] = width * factor;

  Block old_body = std::exchange(module.entry().body, {});
  Builder builder(module, module.entry().body);
  builder.origin.span = module.entry().span;
  Emitter emit(builder);
  const Number index = emit(input_axis(builder, Input::LocalInvocationIndex, 0));
  const Number column = index(Op::Rem, {index.like(merged_width)});
  const Number row = index / merged_width;
  const Number neighbour = factor == 1 ? index.like(0) : column / width;
  const Number workgroup_x = emit(input_axis(builder, Input::WorkgroupId, 0)) * factor + neighbour;
  const std::array ids{column - neighbour * width, row(Op::Rem, {row.like(height)}), row / height};
  const Number old_index = factor == 1 ? index : row * width + ids[0];

  Substitution values;
  rebuild_all(module, old_body, [&](Inst& inst, Builder& at) {
    values.apply(inst.operands);
    if (inst.op != Op::Input) return keep(inst, at);
    if (inst.input == Input::LocalInvocationId)
      return values.set(inst.result(), Emitter::value(ids[inst.axis]));
    if (inst.input == Input::LocalInvocationIndex)
      return values.set(inst.result(), Emitter::value(old_index));
    if (inst.input == Input::WorkgroupId && inst.axis == 0)
      return values.set(inst.result(), Emitter::value(workgroup_x));
    keep(inst, at);
  });

  // The last merged workgroup of a row may reach past the dispatch.
  Inst* exists = builder.if_(
      factor == 1 ? builder.boolean(true)
                  : Emitter::value(workgroup_x < emit(input_axis(builder, Input::NumWorkgroups, 0))));
  old_body.terminator()->op = Op::Exit;
  old_body.terminator()->target = exists;
  exists->blocks[0] = std::move(old_body);
  builder.in(exists->blocks[1]).exit(exists);
  builder.return_();
}

}  // namespace lanework::passes
