#include "check/instrument.h"

#include "check/number_guards.h"
#include "check/shadow_guards.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

namespace lanework::check {
namespace {

using ir::Inst;
using ir::Op;

class Instrumenter {
 public:
  Instrumenter(ir::Module& module, ScreenPlan& plan, Instrumentation options)
      : module_(module),
        scene_(module, 0, {}),
        guards_(module, plan),
        shadows_(guards_, plan, options.finds_uninitialized),
        numbers_(guards_, options.locates_nans) {}

  void run() {
    passes::rebuild_all(module_, module_.entry().body, [&](Inst& inst, const ir::Builder& builder) {
      guards_.builder = builder;
      if (inst.op == Op::Extract) guard_indices(inst);
      if (is_access(inst)) guard_access(inst);
      if (inst.is(ir::kBarrier)) guard_barrier(inst);
      if (inst.op == Op::NoteTexel) guard_texel(inst);
      passes::keep(inst, builder);
      numbers_.guard(inst);
    });
    guards_.finish();
  }

 private:
  /// Returns whether all the indices of an access, or the one of an Extract, are in bounds.
  Number guard_indices(const Inst& inst) {
    Number are_inside = guards_.number(guards_.builder.boolean(true));
    if (inst.op == Op::Extract && !has_unproven_index(inst)) return are_inside;
    const Route route = scene_.route_of(inst.op == Op::Extract ? inst.result() : inst.operands[0], {});
    for (uint32_t position = 0; position < route.steps.size(); ++position) {
      const Inst& step = *route.steps[position];
      if (!has_unproven_index(step) || (inst.op == Op::Extract && &step != &inst)) continue;
      const ir::Type* composite = composite_of(step);
      const Number length = composite->is_runtime_array()
                                ? guards_.number(guards_.builder.emit(
                                      Op::ArrayLength, ir::scalar_type(Scalar::U32), {step.operands[0]}))
                                : guards_.u32(composite->count);
      const Number is_inside = guards_.number(step.operands[1]).to(Scalar::U32) < length;
      if (!is_inside_texture_operation(inst))
        guards_.suspect_if(~is_inside, {Kind::OutOfBounds, guards_.line(), position, route.name});
      are_inside = are_inside & is_inside;
    }
    return are_inside;
  }

  void guard_access(const Inst& access) {
    const Number is_inside = guard_indices(access);
    if (shadows_.needs_guard(access)) guards_.when(is_inside, [&] { shadows_.guard(access); });
  }

  void guard_texel(const Inst& note) {
    guards_.suspect_if(~guards_.number(note.operands[ir::TexelNote::kIsInside]),
                       {Kind::OutOfBounds, guards_.line(), 0, note.operands[0]->name});
  }

  void guard_barrier(const Inst& barrier) {
    shadows_.pass_barrier(barrier.op);
    if (module_.barriers != ir::Barriers::MayDiverge) return;
    if (!arrivals_) {
      arrivals_ = guards_.array(1);
      expected_ = guards_.variable(guards_.u32(0));
    }
    const Number expected = guards_.load(expected_) + module_.invocations();
    guards_.store(expected_, expected);
    guards_.atomic(Op::AtomicAdd, arrivals_, guards_.u32(0), guards_.u32(1));
    guards_.builder.append(Op::WorkgroupBarrier);
    // The invocations no longer agree on the epoch, so the other tests cannot be trusted.
    guards_.suspect_if(guards_.atomic(Op::AtomicLoad, arrivals_, guards_.u32(0)) != expected, kOfDispatch);
  }

  ir::Module& module_;
  Scene scene_;
  Guards guards_;
  ShadowGuards shadows_;
  NumberGuards numbers_;
  ir::Value* arrivals_ = nullptr;  ///< Counts the invocations that have reached barriers.
  ir::Value* expected_ = nullptr;
};

}  // namespace

ScreenPlan instrument(ir::Module& module, Instrumentation options) {
  passes::inline_calls(module);
  passes::lower_statements(module);
  ScreenPlan plan;
  const ir::SideTable<ir::Value, uint32_t> uses = passes::count_uses(module);
  ir::walk(module.entry().body, [&](const Inst& inst) {
    const ir::Variable* variable = shared_variable_of(inst);
    plan.takes_tickets |= variable && variable->is_buffer() &&
                          (inst.is(ir::kAtomic) || variable->is_coherent) && !inst.results.empty() &&
                          uses[inst.result()] != 0;
  });
  Instrumenter(module, plan, options).run();
  return plan;
}

}  // namespace lanework::check
