#include <algorithm>
#include <unordered_map>

#include "passes/rewrite.h"
#include "passes/text/passes.h"

namespace lanework::passes {

using namespace ir;

void pass_inputs_down(Module& module) {
  // The inputs that were appended to each function's parameters.
  std::unordered_map<const Function*, std::vector<Input>> added;
  Substitution replacements;
  for (Function* function : module.functions) {
    const bool is_entry = function == &module.entry();
    std::vector<Input>& own = added[function];
    const auto parameter_for = [&](Input input) {
      if (std::ranges::count(own, input) == 0) {
        own.push_back(input);
        module.add_parameter(function->body, type_of(input))->name = name_of(input);
      }
      return *(function->body.parameters.end() - (own.end() - std::ranges::find(own, input)));
    };
    rebuild_all(module, function->body, [&](Inst& inst, Builder& builder) {
      replacements.apply(inst.operands);
      if (inst.op == Op::Input && !is_entry)
        return replacements.set(inst.result(), parameter_for(inst.input));
      if (inst.callee) {
        for (const Input input : added.at(inst.callee))
          inst.operands.push_back(is_entry ? builder.input(input) : parameter_for(input));
      }
      keep(inst, builder);
    });
  }
}

}  // namespace lanework::passes
