#include <algorithm>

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

/// Where in the loop's body to compute a variable: after the counter's test if that is soon enough, since the
/// counter's range is narrower there.
size_t place_for(const Value* parameter, const Block& body, const Inst* test) {
  const auto after = std::ranges::find(body.insts, test) + 1;
  bool is_used = false;
  walk({.insts = {body.insts.begin(), after}},
       [&](const Inst& inst) { is_used |= std::ranges::count(inst.operands, parameter) != 0; });
  return is_used ? 0 : after - body.insts.begin();
}

bool derive(Module& module, Inst& loop, Substitution& values) {
  const std::vector<Counter> counters = counters_of(loop);
  if (counters.empty()) return false;
  const InductionVariable& counter = counters[0].variable;
  if (!has_constant_step(counter) || !counter.first->is_constant()) return false;
  const auto unit = static_cast<int32_t>(counter.step->bits());
  Block& body = loop.blocks[0];
  bool has_derived = false;
  for (const InductionVariable& other : induction_variables(loop)) {
    if (other.index == counter.index || !has_constant_step(other) || unit <= 0) continue;
    const auto step = static_cast<int32_t>(other.step->bits());
    const int32_t ratio = step / unit;
    if (ratio * unit != step) continue;
    Block added;
    Builder builder(module, added);
    builder.origin = loop.origin;
    Emitter emit(builder);
    const Number moved = (emit(counter.parameter) - emit(counter.first)).as(Scalar::I32) * ratio;
    values.set(other.parameter, Emitter::value(emit(other.first) + moved.as(other.parameter->scalar())));
    const auto place = static_cast<ptrdiff_t>(place_for(other.parameter, body, counters[0].test));
    body.insts.insert(body.insts.begin() + place, added.insts.begin(), added.insts.end());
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
    if (inst.op == Op::Loop) changed |= derive(module, inst, values);
  });
  return changed;
}

}  // namespace lanework::passes
