#pragma once

#include <cstdint>

#include "ir/module.h"

namespace lanework::ir {

/// Appends instructions to a block. It infers result types where it can, and does no constant folding.
class Builder {
 public:
  Builder(Module& module, Block& block) : module_(&module), block_(&block) {}

  /// The source location given to every instruction appended from now on.
  Origin origin;

  Module& module() const { return *module_; }
  Block& block() const { return *block_; }
  void move_to(Block& block) { block_ = &block; }
  /// A builder for another block, with the same origin.
  Builder in(Block& block) const;
  bool terminated() const { return !block_->insts.empty() && block_->terminator()->is(kTerminator); }

  Value* u32(uint32_t value) const { return module_->constant(Scalar::U32, value); }
  Value* boolean(bool value) const { return module_->constant(Scalar::Bool, value); }
  Value* zero(const Type* type) const { return module_->constant(Constant::zero(type)); }

  /// Appends an instruction that has no results yet.
  Inst* append(Op op, Values operands = {});
  /// Appends an instruction with one result, and returns that result.
  Value* emit(Op op, const Type* type, Values operands);
  /// Appends an operation on two operands of one type. The result has that type too, unless the operation is
  /// a comparison.
  Value* binary(Op op, Value* left, Value* right);
  Value* select(Value* if_false, Value* if_true, Value* condition);
  Value* convert(Value* value, Scalar to);

  Value* input(Input input);
  Value* construct(const Type* type, Values parts) { return emit(Op::Construct, type, std::move(parts)); }
  Value* splat(const Type* vector, Value* scalar) { return construct(vector, Values(vector->count, scalar)); }
  Value* extract(Value* composite, Value* index);

  Value* declare(const Type* type, std::string_view name = {});
  Value* access(Value* pointer, Value* index);
  Value* load(Value* pointer) { return emit(Op::Load, pointer->type->element, {pointer}); }
  void store(Value* pointer, Value* value) { append(Op::Store, {pointer, value}); }
  /// Returns the call's result, or null if the callee returns nothing.
  Value* call(Function* callee, Values arguments);

  // Constructs come with empty blocks and no results; see `Module::add_result`.
  Inst* if_(Value* condition);
  Inst* switch_(Value* selector, std::vector<std::vector<uint32_t>> cases);
  Inst* loop(Values first = {});
  Inst* scope();

  void exit(Inst* target, Values results = {}) { append(Op::Exit, std::move(results))->target = target; }
  void repeat(Inst* loop, Values next = {}) { append(Op::Repeat, std::move(next))->target = loop; }
  void return_(Value* value = nullptr) { append(Op::Return, value ? Values{value} : Values{}); }
  /// `if condition { exit target }`
  void exit_if(Value* condition, Inst* target, Values results = {});

 private:
  Module* module_;
  Block* block_;
};

}  // namespace lanework::ir
