// WGSL's uniformity analysis must prove uniform every condition that a barrier is control-dependent on. It
// cannot do so for a value loaded from writable memory, such as an HLSL static or the result of a tile's
// reduction.
#include <map>

#include "passes/rewrite.h"
#include "passes/wgsl/passes.h"
#include "passes/wgsl/uniformity.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// Forwards members from a struct's constructor to their uses. WGSL treats a whole struct as non-uniform if
/// any member is, as in a struct of entry point inputs.
void bypass_structs(Module& module) {
  replace_all(module, [](const Inst& inst, Builder&) -> std::optional<Value*> {
    const Inst* whole = inst.op == Op::Extract ? inst.operands[0]->made_by(Op::Construct) : nullptr;
    if (!whole || !whole->result()->type->is(Type::Kind::Struct)) return std::nullopt;
    return whole->operands[inst.operands[1]->bits()];
  });
}

/// Broadcasts the first invocation's value through workgroupUniformLoad. That has a barrier on each side, so
/// all conditions of one type can share a variable.
Value* broadcast(Builder& builder, Value* value, Value* variable) {
  Inst* choice =
      builder.if_(builder.binary(Op::Eq, builder.input(Input::LocalInvocationIndex), builder.u32(0)));
  Builder first = builder.in(choice->blocks[0]);
  first.store(variable, value);
  first.exit(choice);
  builder.in(choice->blocks[1]).exit(choice);
  return builder.emit(Op::UniformLoad, value->type, {variable});
}

}  // namespace

void prove_uniformity(Module& module) {
  if (module.barriers == Barriers::ProvenUniform) return;
  if (module.barriers == Barriers::MayDiverge &&
      !find_variation(module, Rules::Wgsl).divergent_branches.empty()) {
    bypass_structs(module);
    const Variation actual = find_variation(module, Rules::Actual);
    if (!actual.divergent_branches.empty()) return flatten_barriers(module);
    pass_statics_down(module, actual.statics);
  }
  const Variation apparent = find_variation(module, Rules::Wgsl);
  std::map<const Type*, Value*> variables;
  for (Function* function : module.functions) {
    rebuild_all(module, function->body, [&](Inst& inst, Builder& builder) {
      if (apparent.divergent_branches.contains(&inst)) {
        const Type* type = inst.operands[0]->type;
        Value*& variable = variables[type];
        if (!variable)
          variable =
              module.add_variable({.name = "agreed", .space = Space::Workgroup, .type = type})->pointer;
        inst.operands[0] = broadcast(builder, inst.operands[0], variable);
      }
      keep(inst, builder);
    });
  }
}

}  // namespace lanework::passes
