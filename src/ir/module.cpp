#include "ir/module.h"

#include <algorithm>

namespace lanework::ir {

Variable* Module::staging() const {
  const auto found = std::ranges::find_if(variables, &Variable::is_staging);
  return found == variables.end() ? nullptr : *found;
}

std::vector<Variable*> Module::resources() const {
  std::vector<Variable*> all = buffers_;
  std::ranges::copy_if(variables, std::back_inserter(all),
                       [](const Variable* variable) { return variable->space == Space::Handle; });
  return all;
}

void Module::set_aliasing(const Aliasing& aliasing) {
  for (size_t slot = 0; slot < aliasing.size(); ++slot) {
    buffers_[slot]->alias = aliasing[slot];
    // WGSL's uniformity analysis assumes that loads from a read-only buffer are uniform, which aliasing
    // breaks.
    if (aliasing[slot] && !buffers_[slot]->writable && barriers == Barriers::ProvenUniform)
      barriers = Barriers::MayDiverge;
  }
}

Variable* Module::add_variable(Variable variable) {
  variable.id = variable_count();
  Variable* added = &variables_.emplace_back(std::move(variable));
  const AccessMode access = added->writable ? AccessMode::ReadWrite : AccessMode::Read;
  added->pointer = make_value(Value::Kind::Global, types.pointer(added->space, added->type, access));
  added->pointer->variable = added;
  added->pointer->name = added->name;
  variables.push_back(added);
  if (added->is_buffer()) {
    added->slot = static_cast<uint32_t>(buffers_.size());
    buffers_.push_back(added);
  }
  return added;
}

Function* Module::add_function(std::string_view name, const Type* result, Span span) {
  return functions.emplace_back(
      &functions_.emplace_back(Function{.name = name, .span = span, .result = result}));
}

Value* Module::add_parameter(Block& block, const Type* type, Inst* loop) {
  Value* parameter = make_value(Value::Kind::Parameter, type);
  parameter->def = loop;
  return block.parameters.emplace_back(parameter);
}

Value* Module::add_result(Inst* inst, const Type* type) {
  Value* result = make_value(Value::Kind::Result, type);
  result->def = inst;
  return inst->results.emplace_back(result);
}

Inst* Module::make_inst(Op op, Origin origin) {
  return &insts_.emplace_back(Inst{.op = op, .id = inst_count(), .origin = origin});
}

Value* Module::constant(const Constant& constant) {
  const auto make = [&] {
    Value* value = make_value(Value::Kind::Constant, constant.type());
    value->constant = constant;
    return value;
  };
  if (!constant.type()->is_scalar() || is_abstract(constant.type()->scalar)) return make();
  Value*& known = scalars_[static_cast<size_t>(constant.type()->scalar)][constant.bits()];
  if (!known) known = make();
  return known;
}

Value* Module::make_value(Value::Kind kind, const Type* type) {
  return &values_.emplace_back(Value{.kind = kind, .id = value_count(), .type = type});
}

}  // namespace lanework::ir
