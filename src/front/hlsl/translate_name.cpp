#include <algorithm>
#include <ranges>

#include "base/limits.h"
#include "front/hlsl/predeclared.h"
#include "front/hlsl/translator.h"

namespace lanework::hlsl {
namespace {

bool can_share_a_name(const Symbol& a, const Symbol& b) {
  return a.kind == b.kind && (a.id == b.id || a.kind == Symbol::Kind::Functions ||
                              (a.kind == Symbol::Kind::Type && a.declared.type == b.declared.type));
}

}  // namespace

void Translator::declare_namespace(const Decl& decl) {
  if (!decl.name) {
    for (const Decl* member : decl.members) declare_or_refuse(*member);
    return;
  }
  Symbol* symbol = scope_->find(decl.name.text);
  if (!symbol || symbol->kind != Symbol::Kind::Namespace) {
    symbol = &add(decl, Symbol::Kind::Namespace);
    symbol->members = &new_scope();
    symbol->members->home = symbol->members;
  }
  within(*symbol->members, [&] {
    for (const Decl* member : decl.members) declare_or_refuse(*member);
  });
}

Symbol& Translator::add(const Decl& decl, Symbol::Kind kind) {
  return scope_->add({.kind = kind, .id = id_of(decl), .order = decl.id, .name = decl.name});
}

void Translator::declare_using(const Decl& decl) {
  const Symbols found = find_all(decl.name);
  if (found.empty()) throw undeclared(decl.name, "name", {});
  if (found[0]->kind == Symbol::Kind::Namespace) return scope_->use(*found[0]->members, decl.id);
  Symbol* own = scope_->find(decl.name.text);
  if (found[0]->kind != Symbol::Kind::Functions) {
    if (own && can_share_a_name(*own, *found[0])) return;
    Symbol copy = *found[0];
    copy.order = decl.id;
    copy.name = decl.name;
    scope_->add(std::move(copy));
    return;
  }
  if (!own || own->kind != Symbol::Kind::Functions) own = &add(decl, Symbol::Kind::Functions);
  const auto borrow = [&](const Symbol* other) {
    if (other == own || std::ranges::count(own->borrowed | std::views::keys, other) != 0) return;
    if (own->borrowed.size() == limits::kNesting) throw too_deep(decl.name.span, "'using' declarations");
    own->borrowed.emplace_back(other, decl.id);
  };
  for (const Symbol* symbol : found) {
    borrow(symbol);
    if (symbol != own) std::ranges::for_each(symbol->borrowed | std::views::keys, borrow);
  }
}

Scope& Translator::scope_named(const ast::Name& name) {
  if (!name) return scopes_.front();
  const Symbol* symbol = find(name);
  if (!symbol && name.text == "vk") throw unsupported(name.span, "Vulkan's own types and functions");
  if (!symbol) throw undeclared(name, "namespace or type", {});
  if (symbol->members) return *symbol->members;
  throw Fault(name.span, "'{}' is not a namespace, a struct or an enum", name.text)
      .label(symbol->name.span, "it is declared here");
}

Scope& Translator::home_of(const Decl& decl) {
  if (!decl.name.scope) return *scope_;
  Scope& home = scope_named(*decl.name.scope);
  if (home.instantiation && !scope_->instantiation)
    throw Fault(decl.name.scope->span, "name the template and its arguments here, not an alias of them");
  return home;
}

Symbol* Translator::find(const ast::Name& name) {
  const Symbols found = find_all(name);
  if (found.empty()) return nullptr;
  Symbol* symbol = found[0];
  if (symbol->kind == Symbol::Kind::Functions || symbol->templates.empty()) return symbol;
  if (name.arguments) return &instantiate(*symbol->templates[0], name);
  if (symbol->kind != Symbol::Kind::Template) return symbol;
  throw Fault(name.span, "'{}' is a template, and needs arguments between '<' and '>'", name.text);
}

Symbols Translator::find_all(const ast::Name& name) {
  constexpr size_t kMostLabels = 4;
  Scope& scope = name.scope ? scope_named(*name.scope) : *scope_;
  Symbols found = name.scope ? scope.find_qualified(name, visible_before_)
                             : scope.find_unqualified(name, visible_before_);
  if (found.empty() && name.scope && *name.scope) {
    Names known;
    scope.list_names(known, visible_before_);
    throw Fault(name.span, "'{}' has no member '{}'", name.scope->text, name.text).suggest(name.text, known);
  }
  for (const Symbol* symbol : found) {
    if (symbol->kind == Symbol::Kind::Refused) {
      Fault fault = *symbol->refusal;
      if (fault.diagnostic.labels.size() < kMostLabels)
        fault.label(name.span, "'{}' is used here", name.text);
      throw std::move(fault);
    }
    if (!can_share_a_name(*symbol, *found[0])) {
      throw Fault(name.span, "'{}' is ambiguous", name.text)
          .label(found[0]->name.span, "it may mean this")
          .label(symbol->name.span, "or this");
    }
  }
  return found;
}

Fault Translator::undeclared(const ast::Name& name, std::string_view what, Names known) {
  Names declared;
  for (Scope* scope = scope_; scope; scope = scope->outer()) {
    if (const Symbol* later = scope->find(name.text); later && later->order >= visible_before_) {
      return Fault(name.span, "'{}' is used before it is declared", name.text)
          .label(later->name.span, "it is declared here");
    }
    scope->list_names(declared, visible_before_);
  }
  known.insert(known.begin(), declared.begin(), declared.end());
  return Fault(name.span, "unknown {} '{}'", what, name.text).suggest(name.text, known);
}

}  // namespace lanework::hlsl
