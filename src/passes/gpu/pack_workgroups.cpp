#include "base/error.h"
#include "passes/emitter.h"
#include "passes/gpu/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {

using namespace ir;

void pack_workgroups(Module& module, const Packing& packing) {
  ensure(packing.workgroups == 1 || !invocations_cooperate(module),
         "packing workgroups whose invocations cooperate");
  const auto [width, height, depth] = module.workgroup_size;
  const uint32_t invocations = module.invocations();
  const uint32_t threads = invocations * packing.workgroups / packing.parts;
  module.workgroup_size = {threads, 1, 1};

  Block body = std::exchange(module.entry().body, {});
  Builder builder(module, module.entry().body);
  builder.origin.span = module.entry().span;
  Emitter emit(builder);
  const auto input = [&](Input which, uint8_t axis) { return emit(input_axis(builder, which, axis)); };
  const auto modulo = [](Number a, uint32_t b) { return a(Op::Rem, {a.like(b)}); };

  // Consecutive threads take `run` invocations of one workgroup, then the same invocations of the next.
  const uint32_t run = packing.interleaves ? width : invocations;
  const Number block = input(Input::WorkgroupId, 0);
  const Number thread = modulo(block, packing.parts) * threads + input(Input::LocalInvocationIndex, 0);
  const Number workgroup =
      block / packing.parts * packing.workgroups + modulo(thread / run, packing.workgroups);
  const Number index =
      packing.workgroups == 1 ? thread : thread / (run * packing.workgroups) * run + modulo(thread, run);
  const std::array ids{modulo(index, width), modulo(index / width, height), index / (width * height)};

  Substitution values;
  rebuild_all(module, body, [&](Inst& inst, Builder& at) {
    values.apply(inst.operands);
    if (inst.op != Op::Input) return keep(inst, at);
    if (inst.input == Input::LocalInvocationId)
      return values.set(inst.result(), Emitter::value(ids[inst.axis]));
    if (inst.input == Input::LocalInvocationIndex) return values.set(inst.result(), Emitter::value(index));
    if (inst.input == Input::WorkgroupId && inst.axis == 0)
      return values.set(inst.result(), Emitter::value(workgroup));
    keep(inst, at);
  });

  const Number is_inside_along_x = workgroup < input(Input::NumWorkgroups, 0);
  const Number row = input(Input::WorkgroupId, 1);
  Inst* exists = builder.if_(Emitter::value(is_inside_along_x & (row < input(Input::NumWorkgroups, 1))));
  body.terminator()->op = Op::Exit;
  body.terminator()->target = exists;
  exists->blocks[0] = std::move(body);
  builder.in(exists->blocks[1]).exit(exists);
  builder.return_();
}

}  // namespace lanework::passes
