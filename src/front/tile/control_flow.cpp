#include "front/tile/control_flow.h"

#include <algorithm>
#include <ranges>

#include "ir/clone.h"

namespace lanework::tile {

using ir::Op;
using ir::Value;

size_t ControlFlow::declare(Value* first) {
  variables_.push_back(first);
  return variables_.size() - 1;
}

bool ControlFlow::is_in_loop() const {
  return std::ranges::any_of(open_, [](const Construct& open) { return open.inst->op == Op::Loop; });
}

bool ControlFlow::is_open(uint32_t block) const {
  return block == 0 || std::ranges::count(open_, block, &Construct::block) != 0;
}

void ControlFlow::open(ir::Inst* construct) {
  open_.push_back({construct, &builder_.block(), ++blocks_, variables_});
  builder_.move_to(construct->blocks[0]);
}

void ControlFlow::exit(Construct& target, ir::Builder at) {
  at.exit(target.inst, {variables_.begin(), variables_.begin() + std::ssize(target.before)});
  target.exits.push_back(at.block().terminator());
}

/// Gives the construct a result for each variable that it may have changed.
void ControlFlow::close() {
  const Construct& construct = open_.back();
  variables_ = construct.before;
  std::vector<ir::Values> kept(construct.exits.size());
  for (size_t i = 0; i < variables_.size(); ++i) {
    const auto keeps_it = [&](const ir::Inst* exit) { return exit->operands[i] == variables_[i]; };
    if (std::ranges::all_of(construct.exits, keeps_it)) continue;
    for (size_t k = 0; k < kept.size(); ++k) kept[k].push_back(construct.exits[k]->operands[i]);
    variables_[i] = builder_.module().add_result(construct.inst, variables_[i]->type);
  }
  for (size_t k = 0; k < kept.size(); ++k) construct.exits[k]->operands = std::move(kept[k]);
  builder_.move_to(*construct.outer);
  open_.pop_back();
}

/// The loop starts with a parameter for every variable, since its body is not known yet.
Value* ControlFlow::begin_loop(Value* first, Value* end) {
  ir::Values operands = variables_;
  operands.push_back(first);
  open(builder_.loop(std::move(operands)));
  variables_ = builder_.block().parameters;
  Value* counter = variables_.back();
  variables_.pop_back();
  leave_if(builder_.binary(Op::Le, end, counter));
  return counter;
}

void ControlFlow::leave_if(Value* condition) {
  ir::Inst* test = builder_.if_(condition);
  const auto is_loop = [](const Construct& open) { return open.inst->op == Op::Loop; };
  exit(*std::find_if(open_.rbegin(), open_.rend(), is_loop), builder_.in(test->blocks[0]));
  builder_.in(test->blocks[1]).exit(test);
}

void ControlFlow::end_loop() {
  ir::Inst& loop = *open_.back().inst;
  ir::Block& body = loop.blocks[0];
  const ir::Values all = body.parameters;
  body.parameters = {all.back()};
  loop.operands = {loop.operands.back()};
  ir::Values next{builder_.binary(Op::Add, all.back(), builder_.module().constant(Scalar::I32, 1))};
  ir::Substitution unchanged;
  for (size_t i = 0; i < open_.back().before.size(); ++i) {
    if (variables_[i] == all[i]) {
      unchanged.set(all[i], open_.back().before[i]);
      continue;
    }
    body.parameters.push_back(all[i]);
    loop.operands.push_back(open_.back().before[i]);
    next.push_back(variables_[i]);
  }
  builder_.repeat(&loop, std::move(next));
  walk(body, [&](ir::Inst& inst) { unchanged.apply(inst.operands); });
  close();
}

void ControlFlow::begin_if(Value* condition) { open(builder_.if_(condition)); }

void ControlFlow::begin_else() {
  Construct& choice = open_.back();
  exit(choice, builder_);
  variables_ = choice.before;
  choice.block = ++blocks_;
  builder_.move_to(choice.inst->blocks[1]);
}

void ControlFlow::end_if() {
  exit(open_.back(), builder_);
  close();
}

}  // namespace lanework::tile
