#include "front/hlsl/scope.h"

#include <algorithm>
#include <ranges>

#include "base/limits.h"

namespace lanework::hlsl {
namespace {

constexpr size_t kMostUsed = 32;

void add_if_visible(Symbols& found, Symbol* symbol, uint32_t visible_before) {
  if (symbol && symbol->order < visible_before) found.push_back(symbol);
}

}  // namespace

Symbol& Scope::add(Symbol symbol) {
  const ast::Name name = symbol.name;
  const auto [entry, is_new] = symbols_.try_emplace(name.text, std::move(symbol));
  if (is_new) return entry->second;
  throw Fault(name.span, "'{}' is declared twice", name.text)
      .label(entry->second.name.span, "the first is here");
}

Symbol* Scope::find(std::string_view name) {
  const auto found = symbols_.find(name);
  return found == symbols_.end() ? nullptr : &found->second;
}

void Scope::inherit(Scope& base, Span span) {
  bases_.push_back(&base);
  bases_.insert(bases_.end(), base.bases_.begin(), base.bases_.end());
  if (bases_.size() > limits::kNesting) throw too_deep(span, "bases");
}

void Scope::use(Scope& other, uint32_t order) {
  // `list_used` reports the limit.
  if (used_.size() <= kMostUsed && std::ranges::count(used_ | std::views::keys, &other) == 0)
    used_.emplace_back(&other, order);
}

void Scope::leave_variables_behind() {
  for (auto& [name, symbol] : symbols_) outer_->left_behind_[name] = std::move(symbol);
}

Symbol* Scope::find_member(std::string_view name) {
  Symbol* symbol = find(name);
  for (auto base = bases_.begin(); !symbol && base != bases_.end(); ++base) symbol = (*base)->find(name);
  return symbol;
}

void Scope::list_used(std::vector<Scope*>& used, uint32_t visible_before, Span span) const {
  for (const auto& [other, order] : used_) {
    if (order >= visible_before || std::ranges::count(used, other) != 0) continue;
    if (used.size() == kMostUsed) throw Fault(span, "'using' passes the limit of {} namespaces", kMostUsed);
    used.push_back(other);
    other->list_used(used, visible_before, span);
  }
}

bool Scope::encloses(const Scope& other) const {
  return &other == this || (other.outer_ && encloses(*other.outer_));
}

Symbols Scope::find_qualified(const ast::Name& name, uint32_t visible_before) {
  Symbols found;
  add_if_visible(found, find_member(name.text), is_namespace() ? visible_before : UINT32_MAX);
  std::vector<Scope*> used;
  if (found.empty()) list_used(used, visible_before, name.span);
  for (Scope* other : used) add_if_visible(found, other->find(name.text), visible_before);
  return found;
}

/// The names of a namespace that is used count as those of the nearest one that encloses both it and the use.
Symbols Scope::find_unqualified(const ast::Name& name, uint32_t visible_before) {
  Symbols found;
  std::vector<Scope*> used;
  for (Scope* scope = this; scope && found.empty(); scope = scope->outer_) {
    add_if_visible(found, scope->find_member(name.text), scope->bases_.empty() ? visible_before : UINT32_MAX);
    scope->list_used(used, visible_before, name.span);
    if (!scope->is_namespace()) continue;
    for (Scope* other : used) {
      if (Symbol* symbol = other->find(name.text); symbol && scope->encloses(*other))
        add_if_visible(found, symbol, visible_before);
    }
  }
  for (Scope* scope = this; scope && found.empty(); scope = scope->outer_) {
    if (const auto left = scope->left_behind_.find(name.text); left != scope->left_behind_.end())
      found.push_back(&left->second);
  }
  return found;
}

bool Scope::reaches(const Scope& other) const {
  return &other == this || std::ranges::count(bases_, &other) != 0;
}

void Scope::list_names(Names& names, uint32_t visible_before) const {
  const auto start = std::ssize(names);
  for (const auto& [name, symbol] : symbols_) {
    if (symbol.order < visible_before) names.push_back(name);
  }
  std::sort(names.begin() + start, names.end());
}

}  // namespace lanework::hlsl
