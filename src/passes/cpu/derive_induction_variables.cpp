#include "passes/cpu/passes.h"
#include "passes/emitter.h"
#include "passes/loops.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

bool has_constant_step(const InductionVariable& variable) {
  return variable.op == Op::Add && is_int32(variable.parameter->scalar()) && variable.step->is_constant();
}

/// Emits the variables that move in step with the loop's counter, at the top of its body.
bool derive(const Inst& loop, Builder& builder, Substitution& values) {
  const std::vector<Counter> counters = counters_of(loop);
  if (counters.empty()) return false;
  const InductionVariable& counter = counters[0].variable;
  if (!has_constant_step(counter) || !counter.first->is_constant()) return false;
  const auto unit = static_cast<int32_t>(counter.step->bits());
  bool has_derived = false;
  for (const InductionVariable& other : induction_variables(loop)) {
    if (other.index == counter.index || !has_constant_step(other) || unit <= 0) continue;
    const auto step = static_cast<int32_t>(other.step->bits());
    if (step % unit != 0) continue;
    Emitter emit(builder);
    const Number moved = (emit(counter.parameter) - emit(counter.first)).as(Scalar::I32) * (step / unit);
    values.set(other.parameter, Emitter::value(emit(other.first) + moved.as(other.parameter->scalar())));
    has_derived = true;
  }
  return has_derived;
}

}  // namespace

bool derive_induction_variables(Module& module) {
  Substitution values;
  bool changed = false;
  walk(module.entry().body, [&](Inst& inst) {
    values.apply(inst.operands);
    if (inst.op != Op::Loop) return;
    Block top;
    Builder builder(module, top);
    builder.origin = inst.origin;
    changed |= derive(inst, builder, values);
    inst.blocks[0].insts.insert(inst.blocks[0].insts.begin(), top.insts.begin(), top.insts.end());
  });
  return changed;
}

}  // namespace lanework::passes
