#include "passes/hlsl/helpers.h"

namespace lanework::passes {

using namespace ir;

Value* Helpers::call(Builder& builder, const Purpose& purpose, Values arguments, const Fill& fill) {
  std::vector<const Type*> types{purpose.result};
  for (const Value* argument : arguments) types.push_back(argument->type);
  Function*& helper = made_[{purpose.name, purpose.details, std::move(types)}];
  if (!helper) {
    Module& module = builder.module();
    helper = module.add_function(module.keep(purpose.name), purpose.result, {});
    module.functions.pop_back();
    for (size_t i = 0; i < arguments.size(); ++i)
      module.add_parameter(helper->body, arguments[i]->type)->name = purpose.parameters[i];
    Builder body(module, helper->body);
    body.return_(fill(body, helper->body.parameters));
    // Insert it before all its callers, and after any helpers that it calls.
    module.functions.insert(module.functions.begin() + count_++, helper);
  }
  return builder.call(helper, std::move(arguments));
}

}  // namespace lanework::passes
