// The IR's compare-exchange is strong, but WGSL's may fail spuriously. If the source was WGSL, the front
// end's result struct is matched and turned back into one weak compare-exchange. Any other is retried in a
// loop until it succeeds or really fails.
#include <map>

#include "passes/rewrite.h"
#include "passes/wgsl/passes.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// If `inst` constructs WGSL's result struct from a compare-exchange, returns the compare-exchange; otherwise
/// null.
const Inst* exchange_behind(const Inst& inst) {
  if (inst.op != Op::Construct || !inst.result()->type->name.starts_with("__atomic_compare_exchange"))
    return nullptr;
  return inst.operands[0]->made_by(Op::AtomicCompareExchange);
}

Value* try_until_decided(Builder& builder, const Inst& exchange, const Type* outcome) {
  Inst* loop = builder.loop();
  Builder inside = builder.in(loop->blocks[0]);
  Value* tried = inside.emit(exchange.op, outcome, exchange.operands);
  Value* old = inside.extract(tried, inside.u32(0));
  Value* differs = inside.binary(Op::Ne, old, exchange.operands[1]);
  inside.exit_if(inside.binary(Op::Or, inside.extract(tried, inside.u32(1)), differs), loop, {old});
  inside.repeat(loop);
  return builder.module().add_result(loop, old->type);
}

}  // namespace

void weaken_compare_exchange(Module& module) {
  std::map<const Type*, const Type*> outcomes;
  const auto outcome_of = [&](const Type* value) {
    const Type*& outcome = outcomes[value];
    if (!outcome)
      outcome = module.types.structure("Exchange",
                                       {{"old_value", value}, {"exchanged", scalar_type(Scalar::Bool)}});
    return outcome;
  };
  SideTable<Inst, const Value*> structs;
  Substitution replacements;
  for (Function* function : module.functions) {
    walk(function->body, [&](const Inst& inst) {
      if (const Inst* exchange = exchange_behind(inst)) structs[exchange] = inst.result();
    });
    rebuild_all(module, function->body, [&](Inst& inst, Builder& builder) {
      if (exchange_behind(inst)) return;
      replacements.apply(inst.operands);
      if (inst.op != Op::AtomicCompareExchange) return keep(inst, builder);
      Value* old = nullptr;
      if (const Value* built = structs[&inst]) {
        Value* weak = builder.emit(inst.op, built->type, inst.operands);
        weak->name = built->name;
        replacements.set(built, weak);
        old = builder.extract(weak, builder.u32(0));
      } else {
        old = try_until_decided(builder, inst, outcome_of(inst.result()->type));
      }
      old->name = inst.result()->name;
      replacements.set(inst.result(), old);
    });
  }
}

}  // namespace lanework::passes
