#include "front/hlsl/translator.h"

#include <algorithm>

#include "front/hlsl/predeclared.h"
#include "ir/choices.h"

namespace lanework::hlsl {

const ast::Attribute* find_attribute(const ast::Decl& decl, std::string_view name) {
  const auto found = std::ranges::find_if(decl.attributes, [&](const ast::Attribute& attribute) {
    return equal_but_for_case(attribute.name.text, name);
  });
  return found == decl.attributes.end() ? nullptr : &*found;
}

Translator::Translator(const Input& input, ir::Module& module, const Plan* plan)
    : input_(input),
      module_(module),
      plan_(plan),
      types_(module.types),
      layouts_(types_),
      spare_(module.source),
      emit_(types_, spare_, spare_code_),
      scope_(&scopes_.emplace_back(nullptr)) {
  survey_.entities.resize(plan ? plan->survey.entities.size() : input.unit.decl_count);
}

void Translator::run() {
  for (const Decl* decl : input_.unit.decls) declare_or_refuse(*decl);
  finish_buffers();
  plan_ ? make_kernel() : check_functions();
}

void Translator::check_functions() {
  for (const Function& function : functions_) {
    if (!function.scope->instantiation) code_of(function);
  }
  for (; !instances_.empty(); instances_.pop_front()) {
    const Function& function = *instances_.front().function;
    try {
      if (function.decl->body) translate(instances_.front());
    } catch (Fault& fault) {
      if (const Instantiation* instantiation = function.scope->instantiation)
        fault.label(instantiation->span, "'{}' is needed here", instantiation->name);
      if (!fault.is_unsupported) throw;
      survey_.entities[function.id].refusal = std::make_shared<Fault>(fault);
    }
  }
  survey_.conclude();
  finish_bindings();
}

void Translator::make_kernel() {
  ir::Function* entry = code_of(*std::ranges::find(functions_, plan_->entry.id, &Function::id));
  std::vector<std::vector<ir::Function*>> made(survey_.entities.size());
  for (; !instances_.empty(); instances_.pop_front()) {
    const Instance instance = instances_.front();
    if (!is_wanted(instance.function->id)) continue;
    translate(instance);
    if (instance.ir != entry) made[instance.function->id].push_back(instance.ir);
  }
  module_.functions.clear();
  for (const uint32_t id : plan_->survey.order)
    std::ranges::copy(made[id], std::back_inserter(module_.functions));
  module_.functions.push_back(entry);
  module_.workgroup_size = plan_->entry.workgroup_size;
  module_.workgroup_size_span = plan_->entry.workgroup_span;
  ir::expand_choices(module_);
  match_barriers_to_resources();
}

void Translator::declare_or_refuse(const Decl& decl) {
  try {
    declare(decl);
  } catch (const Fault& fault) {
    if (!fault.is_unsupported || constant_buffer_ != &globals_ || find_attribute(decl, "numthreads")) throw;
    refuse(decl, std::make_shared<Fault>(fault));
  }
}

void Translator::refuse(const Decl& decl, const std::shared_ptr<const Fault>& refusal) {
  const bool has_members_outside =
      decl.kind == Decl::Kind::ConstantBuffer ||
      (decl.kind == Decl::Kind::Unsupported && decl.type->name.text == "tbuffer");
  if (has_members_outside) {
    for (const Decl* member : decl.members) refuse(*member, refusal);
    return;
  }
  if (!decl.name || decl.name.scope) return;
  Symbol* symbol = scope_->find(decl.name.text);
  if (!symbol) symbol = &add(decl, Symbol::Kind::Functions);
  if (decl.kind != Decl::Kind::Function) symbol->kind = Symbol::Kind::Refused;
  symbol->refusal = refusal;
}

void Translator::declare(const Decl& decl) {
  if (decl.kind != Decl::Kind::Using && decl.name.scope && decl.name.scope->arguments)
    return declare_outside(decl);
  decl.template_parameters ? declare_template(decl) : declare_entity(decl);
}

void Translator::declare_entity(const Decl& decl) {
  emit_.at(decl.name.span);
  const auto deeper = descend(decl.name.span);
  const uint32_t id = id_of(decl);
  survey_.entities[id].name = decl.name;
  if (decl.type && decl.type->has(ast::kPrecise)) survey_.entities[user_.value_or(id)].is_precise = true;
  switch (decl.kind) {
    case Decl::Kind::Variable: return declare_variable(decl);
    case Decl::Kind::Function: return declare_function(decl);
    case Decl::Kind::Struct: return declare_struct(decl);
    case Decl::Kind::Enum:
    case Decl::Kind::ScopedEnum: return declare_enum(decl);
    case Decl::Kind::Namespace: return declare_namespace(decl);
    case Decl::Kind::ConstantBuffer: return declare_constant_buffer(decl);
    case Decl::Kind::Using: return declare_using(decl);
    case Decl::Kind::Unsupported:
      throw unsupported(decl.type->span, decl.type->name.text == "union" ? "unions" : "texture buffers");
    case Decl::Kind::Assertion:
      if (constant(*decl.value, types_.numeric(Scalar::Bool), "an assertion").ir->bits() != 0) return;
      throw Fault(decl.value->span, "this assertion fails");
    case Decl::Kind::TypeParameter:
    case Decl::Kind::Typedef: {
      const Declared declared = type_of(decl);
      const Symbol* earlier = scope_->find(decl.name.text);
      if (earlier && earlier->declared.type == declared.type) return;
      Symbol& symbol = add(decl, Symbol::Kind::Type);
      symbol.declared = declared;
      symbol.members = declared.type->scope;
    }
  }
}

void Translator::note_use(uint32_t id, Span span) {
  if (!user_ || plan_) return;
  std::vector<Survey::Use>& uses = survey_.entities[*user_].uses;
  if (uses.empty() || uses.back().id != id) uses.push_back({id, span});
}

}  // namespace lanework::hlsl
