#include "passes/loops.h"

#include <algorithm>
#include <unordered_set>

namespace lanework::passes {
namespace {

using namespace ir;

/// Whether the block may exit to `target`. To stay linear in time, it assumes that any nested construct does.
bool may_exit_to(const Block& block, const Inst& target) {
  return std::ranges::any_of(
      block.insts, [&](const Inst* inst) { return inst->target == &target || inst->is(kConstruct); });
}

std::optional<InductionVariable> induction_variable_at(const Inst& loop, size_t index) {
  const Block& body = loop.blocks[0];
  Value* parameter = body.parameters[index];
  if (body.terminator()->op != Op::Repeat || !is_integer(parameter->scalar())) return std::nullopt;
  const Value* next = body.terminator()->operands[index];
  if (next->kind != Value::Kind::Result || !next->def->is(kPrimitive)) return std::nullopt;
  const Values& operands = next->def->operands;
  if (operands.size() != 2 || operands[0] != parameter) return std::nullopt;
  return InductionVariable{index, parameter, loop.operands[index], next->def->op, operands[1]};
}

}  // namespace

std::optional<Order> order_of(const Value* condition, bool holds) {
  const Inst* test = condition->kind == Value::Kind::Result ? condition->def : nullptr;
  if (!test || test->op < Op::Lt || test->op > Op::Ge || !is_integer(test->operands[0]->scalar()))
    return std::nullopt;
  const bool is_first_lesser = (test->op <= Op::Le) == holds;
  const bool is_strict = (test->op == Op::Lt || test->op == Op::Gt) == holds;
  return Order{test->operands[is_first_lesser ? 0 : 1], test->operands[is_first_lesser ? 1 : 0],
               is_strict ? 1 : 0};
}

std::optional<bool> fallthrough_outcome(const Inst& inst) {
  if (inst.op != Op::If) return std::nullopt;
  for (const size_t side : {0, 1}) {
    if (inst.blocks[side].insts.front()->target == &inst && !may_exit_to(inst.blocks[1 - side], inst))
      return side == 0;
  }
  return std::nullopt;
}

std::optional<InductionVariable> as_induction_variable(const Value* value) {
  if (value->kind != Value::Kind::Parameter || !value->def) return std::nullopt;
  const Values& parameters = value->def->blocks[0].parameters;
  return induction_variable_at(*value->def, std::ranges::find(parameters, value) - parameters.begin());
}

std::vector<InductionVariable> induction_variables(const Inst& loop) {
  std::vector<InductionVariable> found;
  for (size_t i = 0; i < loop.operands.size(); ++i) {
    if (const std::optional<InductionVariable> variable = induction_variable_at(loop, i))
      found.push_back(*variable);
  }
  return found;
}

std::vector<ExitTest> exit_tests(const Inst& loop) {
  std::vector<ExitTest> tests;
  for (const Inst* inst : loop.blocks[0].insts) {
    if (const std::optional<bool> goes_on = fallthrough_outcome(*inst))
      tests.push_back({inst, *goes_on, order_of(inst->operands[0], *goes_on)});
  }
  return tests;
}

std::vector<Counter> counters_of(const Inst& loop) {
  const std::vector<InductionVariable> variables = induction_variables(loop);
  std::vector<Counter> counters;
  for (const auto& [branch, goes_on, order] : exit_tests(loop)) {
    for (const InductionVariable& variable : variables) {
      if (!order || !variable.is_additive()) continue;
      if (variable.parameter == order->lesser)
        counters.push_back({variable, branch, order->greater, true, order->gap});
      if (variable.parameter == order->greater)
        counters.push_back({variable, branch, order->lesser, false, order->gap});
    }
  }
  return counters;
}

LoopSummary summarize(const Inst& loop) {
  LoopSummary summary;
  std::unordered_set<const Inst*> inner_constructs;
  walk(loop.blocks[0], [&](const Inst& inst) {
    if (inst.is(kConstruct)) inner_constructs.insert(&inst);
    ++summary.size;
    summary.exits += inst.op == Op::Exit && !inner_constructs.contains(inst.target) ? 1 : 0;
    summary.has_inner_loop |= inst.op == Op::Loop;
    summary.has_barrier |= inst.is(kBarrier) || inst.op == Op::AwaitStage;
    summary.has_subgroup_operation |= inst.is(kSubgroup);
  });
  return summary;
}

void LoopNest::visit(const Block& block, const Inst* loop) {
  for (const Inst* inst : block.insts) {
    const Place place{loop, loop ? depth_of(*loop) + 1 : 0};
    places_[inst] = place;
    for (const Block& inner : inst->blocks) visit(inner, inst->op == Op::Loop ? inst : loop);
  }
}

}  // namespace lanework::passes
