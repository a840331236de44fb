#include "passes/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

struct Contents {
  Value* constant = nullptr;
  bool may_differ = false;
};

/// A store in the block of the declaration, before any other use, reaches every load.
void survey(const Block& block, SideTable<Value, const Block*>& homes, SideTable<Value, Contents>& contents) {
  for (const Inst* inst : block.insts) {
    if (inst->op == Op::Declare) homes[inst->result()] = &block;
    for (const Block& inner : inst->blocks) survey(inner, homes, contents);
    for (Value* operand : inst->operands) {
      if (!operand->type->is(Type::Kind::Pointer) || inst->op == Op::Access) continue;
      Contents& known = contents[path_of(operand).root];
      const bool initialises = inst->op == Op::Store && homes[operand] == &block && !known.constant &&
                               inst->operands[1]->is_constant() &&
                               inst->operands[1]->type->is(Type::Kind::Array);
      if (initialises) known.constant = inst->operands[1];
      known.may_differ |= !initialises && (inst->op != Op::Load || !known.constant);
    }
  }
}

}  // namespace

void fold_constant_variables(Module& module) {
  SideTable<Value, const Block*> homes;
  SideTable<Value, Contents> contents;
  survey(module.entry().body, homes, contents);
  replace_all(module, [&](const Inst& inst, Builder& builder) -> std::optional<Value*> {
    if (inst.op != Op::Load && inst.op != Op::Store) return std::nullopt;
    const Path path = path_of(inst.operands[0]);
    auto [part, may_differ] = contents[path.root];
    if (!part || may_differ) return std::nullopt;
    if (inst.op == Op::Store) return nullptr;
    for (const Inst* step : path.steps) part = builder.extract(part, step->operands[1]);
    return part;
  });
}

}  // namespace lanework::passes
