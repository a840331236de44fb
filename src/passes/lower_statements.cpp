#include "passes/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// Turns the switch, in place, into a scope that tests each case in turn, so its exits keep their target.
void lower_switch(Inst& inst, Module& module) {
  Value* selector = std::exchange(inst.operands, {}).front();
  std::vector<Block> bodies = std::exchange(inst.blocks, std::vector<Block>(1));
  inst.op = Op::Scope;
  Builder builder(module, inst.blocks[0]);
  builder.origin = inst.origin;
  for (size_t i = 0; i < inst.cases.size(); ++i) {
    Value* matches = builder.boolean(false);
    for (const uint32_t value : inst.cases[i]) {
      matches = builder.binary(Op::Or, matches,
                               builder.binary(Op::Eq, selector, module.constant(selector->scalar(), value)));
    }
    Inst* test = builder.if_(matches);
    test->blocks[0] = std::move(bodies[i]);
    builder.in(test->blocks[1]).exit(test);
  }
  for (Inst* fallback : bodies.back().insts) keep(*fallback, builder);
  inst.cases.clear();
}

void declare_privates(Module& module, Builder& builder, Substitution& pointers) {
  std::erase_if(module.variables, [&](const Variable* variable) {
    if (variable->space != Space::Private) return false;
    builder.origin = {variable->span};
    Value* pointer = builder.declare(variable->type, variable->name);
    if (!variable->initializer.is_zero()) builder.store(pointer, module.constant(variable->initializer));
    pointers.set(variable->pointer, pointer);
    return true;
  });
}

}  // namespace

void lower_statements(Module& module) {
  Block prologue;
  Builder declarations(module, prologue);
  Substitution pointers;
  declare_privates(module, declarations, pointers);

  Block& body = module.entry().body;
  rebuild_all(module, body, [&](Inst& inst, Builder& builder) {
    pointers.apply(inst.operands);
    if (inst.op == Op::UniformLoad) return lower_uniform_load(inst, builder);
    if (inst.op == Op::Switch) lower_switch(inst, module);
    keep(inst, builder);
  });
  body.insts.insert(body.insts.begin(), prologue.insts.begin(), prologue.insts.end());
}

}  // namespace lanework::passes
