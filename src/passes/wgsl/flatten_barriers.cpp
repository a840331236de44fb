// HLSL lets a kernel return early, or branch on its id, before a barrier. WGSL requires barriers to be in
// uniform control flow.
#include "passes/flattener.h"
#include "passes/passes.h"
#include "passes/wgsl/passes.h"

namespace lanework::passes {
namespace {

using namespace ir;

class WholeFlattener final : public Flattener {
 public:
  using Flattener::Flattener;

 private:
  Value* make_cell(const Type* type, std::string_view name) override { return start().declare(type, name); }
  Value* read(Builder& builder, Value* cell) override { return builder.load(cell); }
  void write(Builder& builder, Value* cell, Value* value) override { builder.store(cell, value); }

  Value* none_is_running(Builder& builder) override {
    Module& module = builder.module();
    if (!someone_runs_) {
      const Type* flag = module.types.atomic(Scalar::U32);
      someone_runs_ =
          module.add_variable({.name = "someone_runs", .space = Space::Workgroup, .type = flag})->pointer;
    }
    builder.append(Op::AtomicStore, {someone_runs_, builder.u32(0)});
    builder.append(Op::WorkgroupBarrier);
    while_running(builder, [&](Builder& inside, const Inst*) {
      inside.append(Op::AtomicStore, {someone_runs_, inside.u32(1)});
    });
    Value* any = builder.emit(Op::UniformLoad, scalar_type(Scalar::U32), {someone_runs_});
    return builder.binary(Op::Eq, any, builder.u32(0));
  }

  Value* someone_runs_ = nullptr;
};

/// Ensures that no pointer is live across a barrier: hoists to `start` the declaration of each variable that
/// may be in scope at one, and rematerialises access chains at their uses.
void keep_pointers_from_crossing(Block& block, const SideTable<Inst, bool>& barriers, bool holds_barrier,
                                 Builder& start) {
  Value* declared = nullptr;  // The variable that the previous instruction declared, if any.
  rebuild(start.module(), block, [&](Inst& inst, Builder& builder) {
    if (declared && (inst.op != Op::Store || inst.operands[0] != declared))
      builder.store(declared, builder.zero(declared->type->element));
    declared = holds_barrier && inst.op == Op::Declare ? inst.result() : nullptr;
    if (declared) return keep(inst, start);
    if (inst.op == Op::Access) return;
    for (Value*& operand : inst.operands) {
      const Path path = path_of(operand);
      operand = path.root;
      for (const Inst* step : path.steps) operand = builder.access(operand, step->operands[1]);
    }
    for (Block& inner : inst.blocks) keep_pointers_from_crossing(inner, barriers, barriers[&inst], start);
    keep(inst, builder);
  });
}

}  // namespace

void flatten_barriers(Module& module) {
  inline_calls(module);
  lower_statements(module);
  Block& body = module.entry().body;
  const SideTable<Inst, bool> barriers = find_barriers(body);
  Substitution results;
  rebuild(module, body, [&](Inst& inst, Builder& builder) {
    if (!barriers[&inst]) return keep(inst, builder);
    keep_pointers_from_crossing(inst.blocks[0], barriers, /*holds_barrier=*/true, builder);
    WholeFlattener(builder, barriers, results).run(inst);
  });
}

}  // namespace lanework::passes
