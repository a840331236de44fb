#include "back/text/names.h"

#include <utility>

namespace lanework::text {

Names::Names(const ir::Module& module, Vocabulary vocabulary)
    : vocabulary_(std::move(vocabulary)), namer_(vocabulary_.is_reserved) {
  // The host refers to the entry point and the buffers by name, so they claim their names first.
  const auto claim = [&](std::string_view name) {
    const bool is_allowed = vocabulary_.is_identifier(name) &&
                            (!vocabulary_.is_reserved(name) || vocabulary_.may_be_hidden(name));
    return is_allowed && namer_.claim(name) ? std::string(name) : std::string();
  };
  for (const ir::Variable* resource : module.resources()) variables_[resource] = claim(resource->name);
  functions_[&module.entry()] = claim(module.entry().name);

  for (const ir::Variable* variable : module.variables) {
    if (variables_[variable].empty()) variables_[variable] = fresh(variable->name);
  }
  for (const ir::Function* function : module.functions) {
    if (functions_[function].empty()) functions_[function] = fresh(function->name);
  }
}

const std::string& Names::of(const ir::Type* structure) {
  std::string& name = structures_[structure];
  if (name.empty()) name = fresh(structure->name);
  return name;
}

const std::vector<std::string>& Names::members_of(const ir::Type* structure) {
  std::vector<std::string>& names = members_[structure];
  if (!names.empty()) return names;
  Namer namer(vocabulary_.is_reserved_for_members);
  for (const ir::Member& member : structure->members) {
    const ir::Type* type = member.type;
    while (type->is(ir::Type::Kind::Array)) type = type->element;
    if (vocabulary_.members_hide_types && type->is(ir::Type::Kind::Struct)) namer.claim(of(type));
  }
  for (const ir::Member& member : structure->members) {
    const bool is_allowed =
        vocabulary_.is_identifier(member.name) && !vocabulary_.is_reserved_for_members(member.name);
    names.push_back(is_allowed && namer.claim(member.name) ? member.name : "");
  }
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty()) names[i] = namer.fresh(structure->members[i].name);
  }
  return names;
}

std::string Names::fresh(std::string_view hint) {
  const bool is_allowed = vocabulary_.is_identifier(hint) && !vocabulary_.is_reserved(hint);
  return is_allowed && namer_.claim(hint) ? std::string(hint) : namer_.fresh(hint);
}

const std::string& Names::declare(const Local* local) {
  in_scope_.push_back(local);
  return locals_[local] = fresh(local->name);
}

void Names::forget(size_t mark) {
  for (; in_scope_.size() > mark; in_scope_.pop_back()) namer_.release(locals_[in_scope_.back()]);
}

}  // namespace lanework::text
