#include "front/hlsl/scope.h"

#include <algorithm>

#include "base/limits.h"

namespace lanework::hlsl {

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

const Symbol* Scope::find(std::string_view name) const { return const_cast<Scope*>(this)->find(name); }

std::vector<Scope*> Scope::closure() {
  std::vector<Scope*> all{this};
  for (size_t next = 0; next < all.size(); ++next) {
    for (Scope* imported : all[next]->imports) {
      if (std::ranges::count(all, imported) != 0) continue;
      if (all.size() > limits::kNesting) throw too_deep({}, "bases and imported namespaces");
      all.push_back(imported);
    }
  }
  return all;
}

Symbol* Scope::find_member(std::string_view name) {
  if (imports.empty()) return find(name);
  for (Scope* scope : closure()) {
    if (Symbol* symbol = scope->find(name)) return symbol;
  }
  return nullptr;
}

bool Scope::reaches(const Scope& other) const {
  return std::ranges::count(const_cast<Scope*>(this)->closure(), &other) != 0;
}

void Scope::leave_variables_behind() {
  for (auto& [name, symbol] : symbols_) outer_->loop_variables[name] = std::move(symbol);
}

void Scope::list_names(Names& names, uint32_t visible_before) const {
  const auto start = std::ssize(names);
  for (const auto& [name, symbol] : symbols_) {
    if (symbol.order < visible_before) names.push_back(name);
  }
  std::sort(names.begin() + start, names.end());
}

}  // namespace lanework::hlsl
