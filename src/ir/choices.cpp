#include "ir/choices.h"

#include <algorithm>
#include <utility>

#include "base/fault.h"
#include "base/limits.h"
#include "ir/builder.h"

namespace lanework::ir {
namespace {

bool derives_pointer(const Inst& inst) { return inst.op == Op::Access || inst.op == Op::TexelPointer; }

/// The Choose from which a pointer is derived, or null.
const Inst* choice_behind(const Value* value) {
  while (value->kind == Value::Kind::Result && derives_pointer(*value->def)) value = value->def->operands[0];
  return value->made_by(Op::Choose);
}

/// Derives a pointer again, from another root.
Value* derive(Builder& builder, const Value* pointer, Value* root) {
  const Inst& step = *pointer->def;
  if (step.op == Op::Choose) return root;
  Values operands = step.operands;
  operands[0] = derive(builder, operands[0], root);
  Value* derived = builder.emit(step.op, pointer->type, std::move(operands));
  derived->def->origin = step.origin;
  return derived;
}

/// Turns an instruction, in place, into a Switch whose cases do what it did.
void expand(Module& module, Inst& inst, size_t position) {
  const Inst original = inst;
  const Inst& choice = *choice_behind(inst.operands[position]);
  const size_t count = choice.operands.size() / 2;
  if (module.inst_count() + count > limits::kInstructions)
    throw Fault(inst.origin.span,
                "choosing among resources takes the kernel past the limit of {} instructions",
                limits::kInstructions);
  inst.op = Op::Switch;
  inst.callee = nullptr;
  inst.operands = {choice.operands[0]};
  inst.blocks.resize(count + 1);
  for (size_t i = 0; i <= count; ++i) {
    Builder builder(module, inst.blocks[i]);
    builder.origin = inst.origin;
    Values results;
    if (i == count) {
      for (const Value* result : inst.results) results.push_back(builder.zero(result->type));
    } else {
      inst.cases.push_back({static_cast<uint32_t>(choice.operands[1 + i]->bits())});
      Values operands = original.operands;
      operands[position] = derive(builder, operands[position], choice.operands[1 + count + i]);
      Inst* copy = builder.append(original.op, std::move(operands));
      copy->callee = original.callee;
      for (const Value* result : inst.results) results.push_back(module.add_result(copy, result->type));
    }
    builder.exit(&inst, std::move(results));
  }
}

void expand_in(Module& module, Block& block) {
  std::erase_if(block.insts,
                [](const Inst* inst) { return inst->results.size() == 1 && choice_behind(inst->result()); });
  for (Inst* inst : block.insts) {
    const auto chosen = std::ranges::find_if(inst->operands, choice_behind);
    if (chosen != inst->operands.end()) expand(module, *inst, chosen - inst->operands.begin());
    for (Block& inner : inst->blocks) expand_in(module, inner);
  }
}

}  // namespace

void expand_choices(Module& module) {
  for (Function* function : module.functions) expand_in(module, function->body);
}

}  // namespace lanework::ir
