#include "ir/clone.h"

namespace lanework::ir {

Inst* Cloner::copy_shell(const Inst& inst, Block& to) {
  Inst* copy = to.insts.emplace_back(module_.make_inst(inst.op, inst.origin));
  copy->input = inst.input;
  copy->axis = inst.axis;
  copy->is_safe_when_masked = inst.is_safe_when_masked;
  copy->is_in_bounds = inst.is_in_bounds;
  copy->is_interleaved = inst.is_interleaved;
  copy->is_tf32 = inst.is_tf32;
  copy->is_async = inst.is_async;
  copy->unrolling = inst.unrolling;
  copy->atomic = inst.atomic;
  copy->ordering = inst.ordering;
  copy->callee = inst.callee;
  copy->place = inst.place;
  copy->cases = inst.cases;
  copy->operands = inst.operands;
  values.apply(copy->operands);
  if (inst.target) copy->target = targets_[inst.target] ? targets_[inst.target] : inst.target;
  if (inst.is(kConstruct)) retarget(&inst, copy);

  const auto pair = [&](const Value* original, Value* twin) {
    twin->name = original->name;
    values.set(original, twin);
  };
  for (const Value* result : inst.results) pair(result, module_.add_result(copy, result->type));
  copy->blocks.resize(inst.blocks.size());
  for (size_t i = 0; i < inst.blocks.size(); ++i) {
    for (const Value* parameter : inst.blocks[i].parameters)
      pair(parameter, module_.add_parameter(copy->blocks[i], parameter->type, copy));
  }
  return copy;
}

void Cloner::copy(const Inst& inst, Block& to) {
  Inst* shell = copy_shell(inst, to);
  for (size_t i = 0; i < inst.blocks.size(); ++i) {
    for (const Inst* inner : inst.blocks[i].insts) copy(*inner, shell->blocks[i]);
  }
}

Module copy_of(const Module& module) {
  Module copy(module.source);
  copy.workgroup_size = module.workgroup_size;
  copy.barriers = module.barriers;
  copy.form = module.form;
  copy.dump = module.dump;
  copy.log = module.log;
  SideTable<Variable, Variable*> variables;
  // Every buffer keeps its slot, even one that is no longer used.
  for (const Variable* buffer : module.buffers()) variables[buffer] = copy.add_variable(*buffer);
  for (const Variable* variable : module.variables) {
    if (!variable->is_buffer()) variables[variable] = copy.add_variable(*variable);
  }

  Cloner cloner(copy);
  walk(module.entry().body, [&](const Inst& inst) {
    for (const Value* operand : inst.operands) {
      if (operand->variable) cloner.values.set(operand, variables[operand->variable]->pointer);
      if (operand->is_constant()) cloner.values.set(operand, copy.constant(operand->constant));
    }
  });
  Block& body = copy.add_function(module.entry().name, nullptr, module.entry().span)->body;
  for (const Inst* inst : module.entry().body.insts) cloner.copy(*inst, body);
  walk(body, [&](Inst& inst) {
    if (inst.place.variable) inst.place.variable = variables[inst.place.variable];
  });
  return copy;
}

}  // namespace lanework::ir
