#include "ir/builder.h"

namespace lanework::ir {
namespace {

const Type* part_type(const Type* composite, const Value* index) {
  return composite->is(Type::Kind::Struct) ? composite->part(index->bits()) : composite->element;
}

}  // namespace

Builder Builder::in(Block& block) const {
  Builder inner = *this;
  inner.move_to(block);
  return inner;
}

Inst* Builder::append(Op op, Values operands) {
  Inst* inst = module_->make_inst(op, origin);
  inst->operands = std::move(operands);
  return block_->insts.emplace_back(inst);
}

Value* Builder::emit(Op op, const Type* type, Values operands) {
  return module_->add_result(append(op, std::move(operands)), type);
}

Value* Builder::binary(Op op, Value* left, Value* right) {
  return emit(op, is_comparison(op) ? with_scalar(left->type, Scalar::Bool) : left->type, {left, right});
}

Value* Builder::select(Value* if_false, Value* if_true, Value* condition) {
  return emit(Op::Select, if_false->type, {if_false, if_true, condition});
}

Value* Builder::convert(Value* value, Scalar to) {
  return value->scalar() == to ? value : emit(Op::Convert, with_scalar(value->type, to), {value});
}

Value* Builder::input(Input input) {
  Value* value = emit(Op::Input, type_of(input), {});
  value->def->input = input;
  return value;
}

Value* Builder::extract(Value* composite, Value* index) {
  return emit(Op::Extract, part_type(composite->type, index), {composite, index});
}

Value* Builder::declare(const Type* type, std::string_view name) {
  Value* pointer = emit(Op::Declare, module_->types.pointer(Space::Function, type), {});
  pointer->name = name;
  return pointer;
}

Value* Builder::access(Value* pointer, Value* index) {
  const Type* whole = pointer->type;
  const Type* part = module_->types.pointer(whole->space, part_type(whole->element, index), whole->access);
  return emit(Op::Access, part, {pointer, index});
}

Value* Builder::call(Function* callee, Values arguments) {
  Inst* inst = append(Op::Call, std::move(arguments));
  inst->callee = callee;
  return callee->result ? module_->add_result(inst, callee->result) : nullptr;
}

Inst* Builder::if_(Value* condition) {
  Inst* inst = append(Op::If, {condition});
  inst->blocks.resize(2);
  return inst;
}

Inst* Builder::switch_(Value* selector, std::vector<std::vector<uint32_t>> cases) {
  Inst* inst = append(Op::Switch, {selector});
  inst->blocks.resize(cases.size() + 1);
  inst->cases = std::move(cases);
  return inst;
}

Inst* Builder::loop(Values first) {
  Inst* inst = append(Op::Loop, std::move(first));
  Block& body = inst->blocks.emplace_back();
  for (const Value* value : inst->operands) module_->add_parameter(body, value->type, inst);
  return inst;
}

Inst* Builder::scope() {
  Inst* inst = append(Op::Scope);
  inst->blocks.resize(1);
  return inst;
}

void Builder::exit_if(Value* condition, Inst* target, Values results) {
  Inst* test = if_(condition);
  in(test->blocks[0]).exit(target, std::move(results));
  in(test->blocks[1]).exit(test);
}

}  // namespace lanework::ir
