// `inout` copies a value back even if the callee never touched it, which could overwrite a store made to the
// same variable through an alias. A pointer that is used cannot have such an alias: WGSL's aliasing rule
// forbids it.
#include <unordered_map>

#include "passes/hlsl/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

void keep_only(const std::vector<bool>& is_kept, Values& values) {
  Values kept;
  for (size_t i = 0; i < values.size(); ++i) {
    if (is_kept[i]) kept.push_back(values[i]);
  }
  values = std::move(kept);
}

}  // namespace

void drop_unused_pointers(Module& module) {
  std::unordered_map<const Function*, std::vector<bool>> kept_parameters;
  for (Function* function : module.functions) {
    Values& parameters = function->body.parameters;
    SideTable<Value, bool> is_unused;
    for (const Value* parameter : parameters) is_unused[parameter] = parameter->type->is(Type::Kind::Pointer);
    walk(function->body, [&](Inst& inst) {
      if (inst.callee) keep_only(kept_parameters[inst.callee], inst.operands);
      if (inst.op == Op::Access) return;
      for (Value* operand : inst.operands) is_unused[path_of(operand).root] = false;
    });
    rebuild_all(module, function->body, [&](Inst& inst, const Builder& builder) {
      if (inst.op != Op::Access || !is_unused[path_of(inst.result()).root]) keep(inst, builder);
    });
    for (const Value* parameter : parameters) kept_parameters[function].push_back(!is_unused[parameter]);
    keep_only(kept_parameters[function], parameters);
  }
}

}  // namespace lanework::passes
