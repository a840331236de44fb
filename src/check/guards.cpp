#include "check/guards.h"

#include "passes/rewrite.h"

namespace lanework::check {

using ir::Op;
using ir::Value;

Guards::Guards(ir::Module& module, ScreenPlan& plan) : builder(module, module.entry().body), plan_(plan) {
  builder.origin.span = module.entry().span;
  builder.move_to(prologue_);
  settings_ = module
                  .add_variable({.name = "settings",
                                 .space = ir::Space::Storage,
                                 .type = module.types.array(ir::scalar_type(Scalar::U32), 0),
                                 .writable = false})
                  ->pointer;
  table_ = array(0);
  lane_ = number(builder.input(ir::Input::LocalInvocationIndex));
  workgroup_ = number(builder.input(ir::Input::WorkgroupIndex));
}

Value* Guards::variable(Number first) {
  return at_start([&] {
    Value* pointer = builder.declare(ir::scalar_type(Scalar::U32));
    store(pointer, first);
    return pointer;
  });
}

Value* Guards::array(uint32_t count) {
  ir::Module& module = builder.module();
  return module
      .add_variable({.name = "shadow",
                     .space = count == 0 ? ir::Space::Storage : ir::Space::Workgroup,
                     .type = module.types.array(module.types.atomic(Scalar::U32), count)})
      ->pointer;
}

Number Guards::atomic(Op op, Value* array, Number index, std::optional<Number> operand) {
  ir::Inst* inst = builder.append(op, {builder.access(array, value(index))});
  if (operand) inst->operands.push_back(value(*operand));
  if (op == Op::AtomicStore) return *operand;
  return number(builder.module().add_result(inst, ir::scalar_type(Scalar::U32)));
}

Number Guards::setting(uint32_t word) {
  return at_start([&] { return load(builder.access(settings_, builder.u32(word))); });
}

Number Guards::enabled(ScreenPlan::Guard guard) {
  if (const auto known = enabled_.find(guard.key); known != enabled_.end()) return known->second;
  guard.key.variable = plan_.names.emplace_back(guard.key.variable);
  const Number word = setting(ScreenPlan::kSettings + plan_.guards.size());
  enabled_.emplace(plan_.guards.emplace_back(std::move(guard)).key, word);
  return word;
}

void Guards::suspect(Suspicion why, Number bits) {
  Value*& gathered = suspicions_[why];
  if (!gathered) gathered = variable(u32(0));
  store(gathered, load(gathered) | bits);
}

void Guards::suspect_if(Number condition, Suspicion why) { suspect(why, choose(condition, u32(1), u32(0))); }

void Guards::suspect_if(Number condition, const Findings::Key& key) {
  suspect(kOfWorkgroup, choose(condition, enabled({key}), u32(0)));
}

void Guards::finish() {
  ir::Function& entry = builder.module().entry();
  entry.body.insts.insert(entry.body.insts.begin(), prologue_.insts.begin(), prologue_.insts.end());
  entry.body.insts.pop_back();
  builder.move_to(entry.body);
  builder.origin = {entry.span};
  Number all = u32(0);
  for (const auto& [why, gathered] : suspicions_) all = all | choose(load(gathered) != 0, u32(why), u32(0));
  const Number row =
      (workgroup() >> load(builder.access(settings_, builder.u32(ScreenPlan::kTableShift)))) * 2;
  when(all != 0, [&] { atomic(Op::AtomicOr, table_, row, all); });
  when(lane() == 0, [&] { atomic(Op::AtomicStore, table_, row + 1, u32(1)); });
  builder.return_();
}

}  // namespace lanework::check
