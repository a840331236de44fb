// Control flow must not diverge inside a construct that contains a barrier: a CPU runs the construct once for
// the whole workgroup, and a GPU would match up different barriers. It may diverge in HLSL, and even in WGSL,
// where a function may return early after its last barrier.
#include <algorithm>

#include "passes/cpu/shapes.h"
#include "passes/flattener.h"
#include "passes/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// Handles the common case: wraps the code after a block's last barrier in a new scope, and retargets the
/// early exits to that scope.
void enclose_tails(Module& module, const SideTable<Inst, bool>& barriers, const Block& outer) {
  for (Inst* construct : outer.insts) {
    if (!barriers[construct]) continue;
    for (Block& block : construct->blocks) {
      enclose_tails(module, barriers, block);
      if (block.terminator()->op != Op::Exit || block.terminator()->target != construct) continue;
      const auto first = std::find_if(block.insts.rbegin(), block.insts.rend(), [&](const Inst* inst) {
                           return barriers[inst];
                         }).base();
      Block tail{.insts = {first, block.insts.end()}};
      std::vector<Inst*> exits;
      walk(tail, [&](Inst& inst) {
        if (inst.op == Op::Exit && inst.target == construct) exits.push_back(&inst);
      });
      if (exits.size() == 1) continue;

      block.insts.erase(first, block.insts.end());
      Builder builder(module, block);
      builder.origin = construct->origin;
      Inst* scope = builder.scope();
      scope->blocks[0] = std::move(tail);
      for (Inst* exit : exits) exit->target = scope;
      for (const Value* result : construct->results) module.add_result(scope, result->type);
      builder.exit(construct, scope->results);
    }
  }
}

/// Handles the general case, by predication.
class LoweredFlattener final : public Flattener {
 public:
  using Flattener::Flattener;

 private:
  Value* make_cell(const Type* type, std::string_view /*name*/) override {
    Value* cell = make_variable(Space::Function, type->scalar);
    start().append(Op::Clear)->place.variable = cell->variable;
    return cell;
  }

  Value* make_variable(Space space, Scalar scalar) {
    return start()
        .module()
        .add_variable({.name = "kept", .space = space, .type = scalar_type(in_memory(scalar))})
        ->pointer;
  }

  static Place place_of(const Value* cell) { return {cell->variable, cell->variable->type->align, 0}; }

  Value* read(Builder& builder, Value* cell) override {
    Value* value = builder.emit(Op::Read, cell->variable->type, {builder.u32(0), builder.boolean(true)});
    value->def->place = place_of(cell);
    return value;
  }

  void write(Builder& builder, Value* cell, Value* value) override {
    Value* stored = builder.convert(value, cell->variable->type->scalar);
    builder.append(Op::Write, {builder.u32(0), builder.boolean(true), stored})->place = place_of(cell);
  }

  Value* none_is_running(Builder& builder) override {
    Value* someone_runs = make_variable(Space::Workgroup, Scalar::U32);
    builder.append(Op::WorkgroupBarrier);
    write(builder, someone_runs, builder.u32(0));
    builder.append(Op::WorkgroupBarrier);
    while_running(builder, [&](Builder& inside, const Inst*) { write(inside, someone_runs, inside.u32(1)); });
    builder.append(Op::WorkgroupBarrier);
    return builder.binary(Op::Eq, read(builder, someone_runs), builder.u32(0));
  }
};

}  // namespace

void make_barriers_uniform(Module& module) {
  Block& body = module.entry().body;
  const SideTable<Inst, bool> barriers = find_barriers(body);
  enclose_tails(module, barriers, body);

  const Shapes shapes = Shapes::of_workgroup(module);
  Substitution values;
  rebuild_all(module, body, [&](Inst& inst, Builder& builder) {
    if (barriers[&inst] && shapes.diverges(inst)) {
      LoweredFlattener(builder, barriers, values).run(inst);
      return inst.blocks.clear();
    }
    values.apply(inst.operands);
    keep(inst, builder);
  });
}

}  // namespace lanework::passes
