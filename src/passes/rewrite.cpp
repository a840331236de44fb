#include "passes/rewrite.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/diagnostic.h"
#include "base/limits.h"
#include "passes/loops.h"

namespace lanework::passes {

using namespace ir;

// The bounds check may have folded only because of a dominating branch, so check against the type's static
// size.
bool is_constant_read(const Inst& inst) {
  if (inst.op != Op::Read) return false;
  const Place& place = inst.place;
  const auto size = static_cast<int64_t>(inst.results.size() * inst.result()->type->size);
  return place.variable->is_invariant() && is_constant(inst.operands[0], 0) &&
         is_constant(inst.operands[1], 1) && place.displacement >= 0 &&
         place.displacement + size <= static_cast<int64_t>(place.variable->type->size);
}

void lower_uniform_load(Inst& inst, Builder& builder) {
  inst.op = inst.operands[0]->type->element->is(Type::Kind::Atomic) ? Op::AtomicLoad : Op::Load;
  builder.append(Op::WorkgroupBarrier);
  keep(inst, builder);
  builder.append(Op::WorkgroupBarrier);
}

Path path_of(Value* pointer) {
  Path path{pointer};
  while (const Inst* access = path.root->made_by(Op::Access)) {
    path.steps.push_back(access);
    path.root = access->operands[0];
  }
  std::ranges::reverse(path.steps);
  return path;
}

Value* input_axis(Builder& builder, Input input, uint8_t axis) {
  Value* value = builder.emit(Op::Input, scalar_type(Scalar::U32), {});
  value->def->input = input;
  value->def->axis = axis;
  return value;
}

SideTable<Value, uint32_t> count_uses(const Module& module) {
  SideTable<Value, uint32_t> uses;
  for (const Function* function : module.functions) {
    walk(function->body, [&](const Inst& inst) {
      for (const Value* operand : inst.operands) ++uses[operand];
    });
  }
  return uses;
}

uint32_t size_of(const Block& block) {
  uint32_t size = 0;
  walk(block, [&](const Inst&) { ++size; });
  return size;
}

uint64_t bytes_in(const Module& module, Space space) {
  uint64_t bytes = 0;
  for (const Variable* variable : module.variables)
    bytes += variable->space == space ? variable->type->size : 0;
  return bytes;
}

bool invocations_cooperate(const Module& module) {
  return bytes_in(module, Space::Workgroup) != 0 || uses(module, kBarrier) || uses(module, kSubgroup);
}

bool uses(const Module& module, Traits traits) {
  bool found = false;
  walk(module.entry().body, [&](const Inst& inst) { found |= inst.is(traits); });
  return found;
}

bool may_wait(const Module& module) {
  const SideTable<Value, uint32_t> uses = count_uses(module);
  const LoopNest nest(module);
  bool found = false;
  walk(module.entry().body, [&](const Inst& inst) {
    found |= nest.loop_of(inst) && inst.is(kAtomic) && inst.place.variable->is_buffer() &&
             !inst.results.empty() && uses[inst.result()] != 0;
  });
  return found;
}

void check_size(const Module& module, uint64_t instructions) {
  if (instructions <= limits::kInstructions) return;
  throw CompileError(module.entry().span,
                     fmt::format("'{}' passes the limit of {} instructions once its calls are inlined",
                                 module.entry().name, limits::kInstructions));
}

}  // namespace lanework::passes
