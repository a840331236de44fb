#include "front/hlsl/translator.h"

#include <algorithm>

#include "front/hlsl/predeclared.h"

namespace lanework::hlsl {

Translator::Translator(const ast::Unit& unit, ir::Module& module, const Plan* plan)
    : unit_(unit),
      module_(module),
      plan_(plan),
      types_(module.types),
      layouts_(types_),
      spare_(module.source),
      emit_(types_, spare_, spare_code_),
      scope_(&scopes_.emplace_back(nullptr)) {
  survey_.entities.resize(unit.decl_count);
}

void Translator::run() {
  for (const Decl* decl : unit_.decls) declare(*decl);
  finish_buffers();

  if (!plan_) {
    for (const Function& function : functions_) {
      if (function.decl->body) translate({&function, {}, code_of(function)});
    }
    survey_.conclude();
    return reflect_byte_address_buffers();
  }

  ir::Function* entry = code_of(*std::ranges::find(functions_, plan_->entry.id, &Function::id));
  std::vector<std::vector<ir::Function*>> made(unit_.decl_count);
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
}

void Translator::declare(const Decl& decl) {
  emit_.at(decl.name.span);
  survey_.entities[decl.id].name = decl.name;
  if (decl.type && decl.type->has(ast::kPrecise)) survey_.entities[user_.value_or(decl.id)].is_precise = true;
  switch (decl.kind) {
    case Decl::Kind::Variable: return declare_variable(decl);
    case Decl::Kind::Function: return declare_function(decl);
    case Decl::Kind::Struct: return declare_struct(decl);
    case Decl::Kind::Enum:
    case Decl::Kind::ScopedEnum: return declare_enum(decl);
    case Decl::Kind::Namespace: return declare_namespace(decl);
    case Decl::Kind::ConstantBuffer: return declare_constant_buffer(decl);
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

void Translator::declare_namespace(const Decl& decl) {
  Symbol* symbol = scope_->find(decl.name.text);
  if (!symbol || symbol->kind != Symbol::Kind::Namespace) {
    symbol = &add(decl, Symbol::Kind::Namespace);
    symbol->members = &new_scope();
  }
  within(*symbol->members, [&] {
    for (const Decl* member : decl.members) declare(*member);
  });
}

Symbol& Translator::add(const Decl& decl, Symbol::Kind kind) {
  return scope_->add({.kind = kind, .id = decl.id, .name = decl.name});
}

Scope& Translator::new_scope() { return scopes_.emplace_back(scope_); }

Scope& Translator::scope_named(const ast::Name& name) {
  if (!name) return scopes_.front();
  const Symbol* symbol = find(name);
  if (!symbol) throw undeclared(name, "namespace or type", {});
  if (symbol->members) return *symbol->members;
  throw Fault(name.span, "'{}' is not a namespace, a struct or an enum", name.text)
      .label(symbol->name.span, "it is declared here");
}

Symbol* Translator::find(const ast::Name& name) {
  for (Scope* scope = name.scope ? &scope_named(*name.scope) : scope_; scope; scope = scope->outer()) {
    if (Symbol* symbol = scope->find(name.text); symbol && symbol->id < visible_before_) return symbol;
    if (!name.scope || !*name.scope) continue;
    Names known;
    scope->list_names(known, visible_before_);
    throw Fault(name.span, "'{}' has no member '{}'", name.scope->text, name.text).suggest(name.text, known);
  }
  return nullptr;
}

Fault Translator::undeclared(const ast::Name& name, std::string_view what, Names known) {
  Names declared;
  for (Scope* scope = scope_; scope; scope = scope->outer()) {
    if (const Symbol* later = scope->find(name.text); later && later->id >= visible_before_) {
      return Fault(name.span, "'{}' is used before it is declared", name.text)
          .label(later->name.span, "it is declared here");
    }
    scope->list_names(declared, visible_before_);
  }
  known.insert(known.begin(), declared.begin(), declared.end());
  return Fault(name.span, "unknown {} '{}'", what, name.text).suggest(name.text, known);
}

void Translator::note_use(uint32_t id, Span span) {
  if (!user_ || plan_) return;
  std::vector<Survey::Use>& uses = survey_.entities[*user_].uses;
  if (uses.empty() || uses.back().id != id) uses.push_back({id, span});
}

}  // namespace lanework::hlsl
