#include <bit>

#include "base/error.h"
#include "passes/cpu/passes.h"
#include "passes/cpu/shapes.h"
#include "passes/emitter.h"
#include "passes/rewrite.h"

namespace lanework::passes {

using namespace ir;

namespace {

/// Drops `is_safe_when_masked`, and any AssumeRange in divergent control flow. They were proved for
/// workgroups that execute the instruction, and need not hold in a merged neighbour that takes another path.
void drop_inactive_lane_assumptions(Module& module) {
  const Shapes shapes = Shapes::of_workgroup(module);
  SideTable<Inst, bool> is_apart;
  Substitution values;
  rebuild_all(module, module.entry().body, [&](Inst& inst, Builder& builder) {
    values.apply(inst.operands);
    inst.is_safe_when_masked = false;
    if (inst.op == Op::AssumeRange && is_apart[&inst]) return values.set(inst.result(), inst.operands[0]);
    for (const Block& block : inst.blocks) {
      for (const Inst* inner : block.insts) is_apart[inner] = is_apart[&inst] || shapes.diverges(inst);
    }
    keep(inst, builder);
  });
}

/// Returns the invocation that a lane of a padded row runs. The row's second half overlaps its first, so
/// that each half is contiguous.
Number unpadded(Number index, uint32_t length) {
  const uint32_t half = std::bit_floor(length);
  const Number column = (index & (half - 1)) + (index / half & 1) * (length - half);
  return index / (2 * half) * length + column;
}

}  // namespace

void arrange_invocations(Module& module, const GangPlan& plan, bool is_whole) {
  const uint32_t factor = plan.merged_workgroups;
  ensure(factor == 1 || !invocations_cooperate(module), "merging workgroups whose invocations cooperate");
  const auto [width, height, depth] = module.workgroup_size;
  const uint32_t merged_width = module.workgroup_size[0] = width * factor;

  Block old_body = std::exchange(module.entry().body, {});
  Builder builder(module, module.entry().body);
  builder.origin.span = module.entry().span;
  Emitter emit(builder);
  Number index = emit(input_axis(builder, Input::LocalInvocationIndex, 0));
  if (plan.padded_row != 0) {
    index = unpadded(index, plan.padded_row);
    module.workgroup_size = {std::bit_ceil(plan.padded_row), module.invocations() / plan.padded_row, 1};
  }
  const auto modulo = [](Number number, uint32_t count) { return number(Op::Rem, {number.like(count)}); };
  const Number column = modulo(plan.runs_along_y ? index / height : index, merged_width);
  const Number row = modulo(plan.runs_along_y ? index : index / merged_width, height);
  const Number neighbour = factor == 1 ? index.like(0) : column / width;
  const Number workgroup_x = emit(input_axis(builder, Input::WorkgroupId, 0)) * factor + neighbour;
  const std::array ids{modulo(column, width), row, index / merged_width / height};
  const bool keeps_index = factor == 1 && !plan.runs_along_y;
  const Number old_index = keeps_index ? index : (ids[2] * height + row) * width + ids[0];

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
  Inst* exists =
      builder.if_(factor == 1 || is_whole
                      ? builder.boolean(true)
                      : Emitter::value(workgroup_x < emit(input_axis(builder, Input::NumWorkgroups, 0))));
  old_body.terminator()->op = Op::Exit;
  old_body.terminator()->target = exists;
  exists->blocks[0] = std::move(old_body);
  builder.in(exists->blocks[1]).exit(exists);
  builder.return_();
  if (factor > 1) drop_inactive_lane_assumptions(module);
}

}  // namespace lanework::passes
