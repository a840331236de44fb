// HLSL's Interlocked functions accept any integer in a buffer or in groupshared memory, but WGSL's atomics
// need an atomic type.
#include <map>

#include "passes/rewrite.h"
#include "passes/text/passes.h"
#include "passes/wgsl/passes.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// A tree of the parts of a type that are accessed atomically. The key is a struct member's index, or 0 for
/// all the elements of an array or vector.
struct Marks {
  std::map<uint32_t, Marks> parts;
};

bool is_on_plain_memory(const Inst& inst) {
  return inst.is(kAtomic) && inst.operands[0]->type->element->is_scalar();
}

/// Returns the type with its marked parts made atomic and its layout unchanged. WGSL has no vector of
/// atomics, so a vector becomes an array that fills `room` bytes.
const Type* with_atomics(TypeTable& types, const Type* type, const Marks& marks, uint64_t room) {
  if (type->is_scalar()) return types.atomic(type->scalar);
  if (type->is(Type::Kind::Vector)) return types.array(types.atomic(type->scalar), room / type->stride);
  if (type->is(Type::Kind::Array))
    return types.array(with_atomics(types, type->element, marks.parts.at(0), type->stride), type->count);
  std::vector<Member> members = type->members;
  for (const auto& [index, inner] : marks.parts)
    members[index].type = with_atomics(types, members[index].type, inner, members[index].type->size);
  return types.structure(type->name, std::move(members));
}

Value* load(Builder& builder, Value* pointer, const Type* type) {
  if (pointer->type->element == type) return builder.load(pointer);
  if (type->is_scalar()) return builder.emit(Op::AtomicLoad, type, {pointer});
  return assemble(builder, type, [&](Builder& at, Value* index) {
    return load(at, at.access(pointer, index), type->part(index->is_constant() ? index->bits() : 0));
  });
}

void store(Builder& builder, Value* pointer, Value* value) {
  if (pointer->type->element == value->type) return builder.store(pointer, value);
  if (value->type->is_scalar()) {
    builder.append(Op::AtomicStore, {pointer, value});
    return;
  }
  for_each_part(builder, value->type, [&](Builder& at, Value* index) {
    store(at, at.access(pointer, index), at.extract(value, index));
  });
}

template <typename Visit>
void for_each_plain_atomic(const Module& module, Visit visit) {
  for (const Function* function : module.functions) {
    walk(function->body, [&](const Inst& inst) {
      if (is_on_plain_memory(inst)) visit(path_of(inst.operands[0]));
    });
  }
}

}  // namespace

void declare_atomics(Module& module) {
  bool has_any = false;
  for_each_plain_atomic(module, [&](const Path&) { has_any = true; });
  if (!has_any) return;
  specialize_functions(module, is_unshared);

  std::map<const Variable*, Marks> marked;
  for_each_plain_atomic(module, [&](const Path& path) {
    Marks* marks = &marked[path.root->variable];
    for (const Inst* step : path.steps) {
      const bool is_member = step->operands[0]->type->element->is(Type::Kind::Struct);
      marks = &marks->parts[is_member ? step->operands[1]->bits() : 0];
    }
  });
  for (Variable* variable : module.variables) {
    if (!marked.contains(variable)) continue;
    variable->type = with_atomics(module.types, variable->type, marked[variable], variable->type->size);
    variable->pointer->type = module.types.pointer(variable->space, variable->type);
  }

  replace_all(module, [&](const Inst& inst, Builder& builder) -> std::optional<Value*> {
    const Values& operands = inst.operands;
    if (operands.empty() || !marked.contains(path_of(operands[0]).root->variable)) return std::nullopt;
    switch (inst.op) {
      case Op::Access: return builder.access(operands[0], operands[1]);
      case Op::Load: return load(builder, operands[0], inst.result()->type);
      case Op::Store: store(builder, operands[0], operands[1]); return nullptr;
      default: return std::nullopt;
    }
  });
}

}  // namespace lanework::passes
