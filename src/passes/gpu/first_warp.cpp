#include "passes/gpu/first_warp.h"

#include "ir/evaluate.h"

namespace lanework::passes {

using namespace ir;

FirstWarp::FirstWarp(const Module& module) : module_(module) {
  visit(module.entry().body, ~Lanes() >> (kLanes - std::min(kLanes, module.invocations())), 1);
}

void FirstWarp::visit(const Block& block, Lanes active, double frequency) {
  constexpr double kTripsOfALoop = 16;
  for (const Inst* inst : block.insts) {
    if (inst->op == Op::If) {
      for (const size_t side : {0, 1})
        visit(inst->blocks[side], active & where(inst->operands[0], side == 0), frequency);
    } else if (inst->is(kConstruct)) {
      const Block& body = inst->blocks[0];
      for (size_t i = 0; i < body.parameters.size(); ++i)
        guesses_[body.parameters[i]] = {of(inst->operands[i]).bits};
      visit(body, active, frequency * (inst->op == Op::Loop ? kTripsOfALoop : 1));
    } else if (inst->place.variable && !inst->operands.empty()) {
      const Lanes lanes = active & where(inst->operands[1], true);
      const Guess index = of(inst->operands[0]);
      accesses_[inst].frequency = frequency;
      for (uint32_t lane = 0; lane < kLanes; ++lane) {
        if (lanes[lane]) accesses_[inst].indices.push_back(index.bits[lane]);
      }
    } else {
      visit_operation(*inst);
    }
  }
}

void FirstWarp::visit_operation(const Inst& inst) {
  Guess guess{.is_sure = true};
  if (inst.op == Op::Input &&
      (inst.input == Input::LocalInvocationId || inst.input == Input::LocalInvocationIndex)) {
    const auto& size = module_.workgroup_size;
    for (uint32_t lane = 0; lane < kLanes; ++lane) {
      const std::array id{lane % size[0], lane / size[0] % size[1], lane / size[0] / size[1]};
      guess.bits[lane] = inst.input == Input::LocalInvocationId ? id[inst.axis] : lane;
    }
  } else if (inst.is(kPrimitive) && !is_float(inst.result()->scalar()) && inst.result()->type->words == 1 &&
             inst.operands[0]->type->words == 1) {
    std::array<Guess, 3> operands;
    for (size_t i = 0; i < inst.operands.size(); ++i)
      guess.is_sure &= (operands[i] = of(inst.operands[i])).is_sure;
    column_function(inst.op, inst.operands[0]->scalar(), inst.result()->scalar())(
        guess.bits.data(), operands[0].bits.data(), operands[1].bits.data(), operands[2].bits.data(), kLanes,
        0);
  } else {
    return;
  }
  guesses_[inst.result()] = guess;
}

FirstWarp::Guess FirstWarp::of(const Value* value) const {
  if (!value->is_constant()) return guesses_[value];
  Guess guess{.is_sure = true};
  guess.bits.fill(static_cast<uint32_t>(value->bits()));
  return guess;
}

FirstWarp::Lanes FirstWarp::where(const Value* condition, bool outcome) const {
  const Guess guess = of(condition);
  Lanes lanes;
  for (uint32_t lane = 0; lane < kLanes; ++lane)
    lanes[lane] = !guess.is_sure || (guess.bits[lane] != 0) == outcome;
  return lanes;
}

}  // namespace lanework::passes
