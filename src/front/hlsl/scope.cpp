#include "front/hlsl/scope.h"

#include <algorithm>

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

void Scope::list_names(Names& names, uint32_t visible_before) const {
  const auto start = std::ssize(names);
  for (const auto& [name, symbol] : symbols_) {
    if (symbol.id < visible_before) names.push_back(name);
  }
  std::sort(names.begin() + start, names.end());
}

}  // namespace lanework::hlsl
