// Utilities for passes: replacing values and rebuilding blocks.
#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ir/builder.h"
#include "ir/clone.h"
#include "ir/module.h"

namespace lanework::passes {

using ir::Cloner;
using ir::Substitution;

/// Empties the block and calls `visit` on each instruction, with a builder at the block's end. `visit` must
/// put back, with `keep`, each instruction that is to stay. Nested blocks are not visited.
template <typename Visit>
void rebuild(ir::Module& module, ir::Block& block, Visit&& visit) {
  ir::Builder builder(module, block);
  for (ir::Inst* inst : std::exchange(block.insts, {})) {
    builder.origin = inst->origin;
    visit(*inst, builder);
  }
}

/// Like `rebuild`, but recursive. A construct's blocks are rebuilt after the construct is visited.
template <typename Visit>
void rebuild_all(ir::Module& module, ir::Block& block, Visit&& visit) {
  rebuild(module, block, [&](ir::Inst& inst, ir::Builder& builder) {
    visit(inst, builder);
    for (ir::Block& inner : inst.blocks) rebuild_all(module, inner, visit);
  });
}

inline void keep(ir::Inst& inst, const ir::Builder& builder) { builder.block().insts.push_back(&inst); }

/// Calls `replace` on each instruction of each function, with a builder that inserts before it. `replace`
/// returns nullopt to keep the instruction, a value to replace its result, or null to delete it with no
/// replacement. Functions that it adds are not visited.
template <typename Replace>
void replace_all(ir::Module& module, Replace&& replace) {
  Substitution replacements;
  for (ir::Function* function : std::vector(module.functions)) {
    rebuild_all(module, function->body, [&](ir::Inst& inst, ir::Builder& builder) {
      replacements.apply(inst.operands);
      const uint32_t first_new = module.value_count();
      const std::optional<ir::Value*> value = replace(inst, builder);
      if (!value) return keep(inst, builder);
      if (!*value) return;
      if ((*value)->id >= first_new && !(*value)->is_constant()) (*value)->name = inst.result()->name;
      replacements.set(inst.result(), *value);
    });
  }
}

inline bool is_constant(const ir::Value* value, Bits bits) {
  return value->is_constant() && value->bits() == bits;
}

/// `for (i = first; i < end; i += step) body(builder, i)`, in u32.
template <typename Body>
void counted_loop(ir::Builder& builder, ir::Value* first, uint32_t end, uint32_t step, Body&& body) {
  ir::Inst* loop = builder.loop({first});
  ir::Builder inside = builder.in(loop->blocks[0]);
  ir::Value* index = loop->blocks[0].parameters[0];
  inside.exit_if(inside.binary(ir::Op::Le, inside.u32(end), index), loop);
  body(inside, index);
  inside.repeat(loop, {inside.binary(ir::Op::Add, index, inside.u32(step))});
}

/// Calls `visit(builder, index)` for each part of a composite type. For an array, it emits a loop and calls
/// `visit` once, for the body.
template <typename Visit>
void for_each_part(ir::Builder& builder, const ir::Type* type, Visit&& visit) {
  if (type->is(ir::Type::Kind::Array)) return counted_loop(builder, builder.u32(0), type->count, 1, visit);
  for (uint32_t i = 0; i < type->count; ++i) visit(builder, builder.u32(i));
}

/// Builds a composite value from the parts that `part(builder, index)` returns.
template <typename Part>
ir::Value* assemble(ir::Builder& builder, const ir::Type* type, Part&& part) {
  ir::Value* elements = type->is(ir::Type::Kind::Array) ? builder.declare(type, "elements") : nullptr;
  ir::Values parts;
  for_each_part(builder, type, [&](ir::Builder& at, ir::Value* index) {
    ir::Value* value = parts.emplace_back(part(at, index));
    if (elements) at.store(at.access(elements, index), value);
  });
  return elements ? builder.load(elements) : builder.construct(type, std::move(parts));
}

/// A bool is kept in memory as a u32.
inline Scalar in_memory(Scalar scalar) { return scalar == Scalar::Bool ? Scalar::U32 : scalar; }

/// Whether this is a Read, a Write or an atomic. Their first two operands are the index and the bounds check.
inline bool is_access(const ir::Inst& inst) { return inst.place.variable && inst.operands.size() > 1; }

/// The scalars that a Read loads or a Write stores.
inline std::span<ir::Value* const> scalars_of(const ir::Inst& access) {
  return access.op == ir::Op::Read ? std::span(access.results) : std::span(access.operands).subspan(2);
}

/// Whether this reads a constant address in read-only memory, and would be in bounds wherever it was moved.
bool is_constant_read(const ir::Inst& inst);

/// Emits a workgroupUniformLoad as a load between two barriers.
void lower_uniform_load(ir::Inst& inst, ir::Builder& builder);

/// The access chain that leads from a variable or a parameter to a pointer.
struct Path {
  ir::Value* root = nullptr;
  std::vector<const ir::Inst*> steps{};  ///< Each an Access.
};

Path path_of(ir::Value* pointer);

/// Emits one component of a built-in input, in the lowered form.
ir::Value* input_axis(ir::Builder& builder, ir::Input input, uint8_t axis);

ir::SideTable<ir::Value, uint32_t> count_uses(const ir::Module& module);

/// How many instructions a block holds, those of nested blocks included.
uint32_t size_of(const ir::Block& block);

/// The size of all the variables in a space.
uint64_t bytes_in(const ir::Module& module, ir::Space space);

/// Whether any instruction of a lowered module has these traits.
bool uses(const ir::Module& module, ir::Traits traits);

/// Whether the invocations of a workgroup depend on each other, through its memory, barriers or subgroups.
bool invocations_cooperate(const ir::Module& module);

/// Whether a loop uses the result of an atomic on a buffer, and so may spin-wait for another workgroup, as a
/// single-pass scan does. Such workgroups must start in order, and must not be merged.
bool may_wait(const ir::Module& module);

/// Throws a CompileError if `instructions` exceeds the limit on a kernel's size.
void check_size(const ir::Module& module, uint64_t instructions);

}  // namespace lanework::passes
