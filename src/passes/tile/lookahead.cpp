#include "passes/tile/lookahead.h"

#include <algorithm>

#include "ir/tiles.h"

namespace lanework::passes {

using namespace ir;

std::vector<Inst*> exits_of(const Inst& loop) {
  std::vector<Inst*> exits;
  walk(loop.blocks[0], [&](Inst& inst) {
    if (inst.op == Op::Exit && inst.target == &loop) exits.push_back(&inst);
  });
  return exits;
}

bool precedes_all(const Block& block, const Inst& early, Op op) {
  bool has_passed_one = false;
  bool precedes = false;
  walk(block, [&](const Inst& inst) {
    precedes |= &inst == &early && !has_passed_one;
    has_passed_one |= inst.op == op;
  });
  return precedes;
}

Lookahead::Lookahead(const Inst& loop) : loop_(loop) {
  const Block& body = loop.blocks[0];
  for (const Value* parameter : body.parameters) is_unknown_[parameter] = true;
  walk(body, [&](const Inst& inst) {
    for (const Value* result : inst.results) is_unknown_[result] = true;
  });
  for (const InductionVariable& variable : induction_variables(loop)) {
    if (variable.is_additive() && !is_tile(variable.parameter) && knows(variable.step))
      variables_.push_back(variable);
  }
  for (const InductionVariable& variable : variables_) is_unknown_[variable.parameter] = false;
  for (const Inst* inst : body.insts) {
    const bool reads_constants = TileAccess::is_one(*inst) && !TileAccess(*inst).is_atomic() &&
                                 TileAccess(*inst).buffer().is_invariant();
    if (!reads_constants && (!inst->is(kPure) || inst->op == Op::Mma || inst->op == Op::Join)) continue;
    if (!std::ranges::all_of(inst->operands,
                             [&](const Value* value) { return is_token(value) || knows(value); }))
      continue;
    is_unknown_[inst->result()] = false;
    slice_.push_back(inst);
  }
  const std::vector<ExitTest> tests = exit_tests(loop);
  // An iteration that leaves by a later test still needs its tiles.
  if (!tests.empty() && knows(tests[0].branch->operands[0]) &&
      precedes_all(body, *tests[0].branch, Op::StageTile))
    test_ = tests[0];
}

bool Lookahead::may_overrun() const {
  return !knows_the_end() &&
         std::ranges::any_of(slice_, [](const Inst* inst) { return inst->op == Op::Gather; });
}

void Lookahead::emit(Builder& builder, Value* distance, bool is_in_loop,
                     const std::function<void(Builder&, const Substitution&)>& use) const {
  Cloner cloner(builder.module());
  for (const InductionVariable& variable : variables_) {
    Value* change =
        builder.binary(Op::Mul, variable.step, builder.convert(distance, variable.step->scalar()));
    Value* start = is_in_loop ? variable.parameter : loop_.operands[variable.index];
    cloner.values.set(variable.parameter, builder.binary(variable.op, start, change));
  }
  Value* no_order = builder.emit(Op::Join, token_type(), {});
  for (const Inst* inst : slice_) {
    if (Inst* copy = cloner.copy_shell(*inst, builder.block()); TileAccess::is_one(*copy))
      copy->operands[1] = no_order;
  }
  if (!test_) return use(builder, cloner.values);
  Inst* guard = builder.if_(cloner.values(test_->branch->operands[0]));
  Builder inside = builder.in(guard->blocks[test_->goes_on ? 0 : 1]);
  use(inside, cloner.values);
  for (Block& side : guard->blocks) builder.in(side).exit(guard);
}

}  // namespace lanework::passes
