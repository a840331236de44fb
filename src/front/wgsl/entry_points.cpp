#include "front/wgsl/entry_points.h"

#include <bit>
#include <map>

#include "base/fault.h"

namespace lanework::wgsl {
namespace {

using typed::Restriction;
using typed::Stage;
using typed::Symbol;
using Decls = std::vector<const ast::Decl*>;

constexpr uint8_t kEveryStage =
    typed::bit(Stage::Compute) | typed::bit(Stage::Vertex) | typed::bit(Stage::Fragment);

bool is_writable(const Symbol& variable) {
  const Texture* texture = texture_of(variable.type->element);
  return (texture ? texture->access : variable.type->access) != ir::AccessMode::Read;
}

/// Returns the mask of stages that may use a global, ignoring whatever that global uses in turn.
uint8_t stages_of(const Symbol& symbol) {
  if (!symbol.is_variable()) return kEveryStage;
  if (symbol.type->space == ir::Space::Workgroup) return typed::bit(Stage::Compute);
  return symbol.is_resource() && is_writable(symbol) ? kEveryStage & ~typed::bit(Stage::Vertex) : kEveryStage;
}

void check_stage(const typed::Module& module, Stage stage) {
  const auto forbids = [&](const Restriction& restriction) {
    return !(restriction.stages & typed::bit(stage));
  };
  // The first violation in each function or its callees.
  std::unordered_map<const ast::Decl*, Restriction> faults;
  for (const typed::Function& function : module.functions) {
    const ast::Decl* decl = function.decl;
    if (const auto own = std::ranges::find_if(function.restrictions, forbids);
        own != function.restrictions.end()) {
      faults.emplace(decl, *own);
    }
    for (const ast::Use& use : decl->uses) {
      const Restriction named{use.span, use.decl->name, stages_of(module[use.decl])};
      if (forbids(named)) faults.emplace(decl, named);
      if (const auto inner = faults.find(use.decl); inner != faults.end())
        faults.emplace(decl, inner->second);
    }
    if (const auto fault = faults.find(decl); fault != faults.end() && function.stage == stage) {
      throw Fault(fault->second.span, "the {} stage cannot use '{}'", typed::name_of(stage),
                  fault->second.what)
          .label(decl->span, "this entry point reaches it");
    }
  }
}

/// Fills in the bindings and overrides that each entry point uses. Each walk of the dependency graph handles
/// 64 entry points, one per bit, and skips the globals that reach no resource or override.
void find_uses(const ast::Module& syntax, const Decls& resources, Reflection& reflection) {
  struct Global {
    uint32_t position = 0;                                  ///< In `syntax.ordered`.
    std::vector<uint32_t> ir::EntryInfo::* list = nullptr;  ///< The list that it belongs in, if any.
    uint32_t index = 0;
    bool leads_somewhere = false;
  };
  std::vector<Global> globals(syntax.decl_count);
  for (uint32_t i = 0; i < resources.size(); ++i)
    globals[resources[i]->id] = {0, &ir::EntryInfo::bindings, i};
  for (uint32_t i = 0; i < reflection.overrides.size(); ++i)
    globals[reflection.overrides[i]->id] = {0, &ir::EntryInfo::overrides, i};
  const auto leads_somewhere = [&](const ast::Use& use) { return globals[use.decl->id].leads_somewhere; };
  for (uint32_t i = 0; i < syntax.ordered.size(); ++i) {
    Global& global = globals[syntax.ordered[i]->id];
    global.position = i;
    global.leads_somewhere = global.list || std::ranges::any_of(syntax.ordered[i]->uses, leads_somewhere);
  }

  std::vector<ir::EntryInfo>& entries = reflection.interface.entries;
  for (size_t first = 0; first < entries.size(); first += 64) {
    // A worklist of entry-point masks by position. The loop below inserts dependencies, which sort later.
    std::map<uint32_t, uint64_t, std::greater<>> users;
    for (size_t i = first; i < std::min(first + 64, entries.size()); ++i) {
      users[globals[reflection.entries[i]->id].position] = uint64_t{1} << (i - first);
    }
    for (const auto& [position, mask] : users) {
      const ast::Decl& decl = *syntax.ordered[position];
      for (const ast::Use& use : decl.uses) {
        if (leads_somewhere(use)) users[globals[use.decl->id].position] |= mask;
      }
      const Global& global = globals[decl.id];
      for (uint64_t rest = global.list ? mask : 0; rest != 0; rest &= rest - 1) {
        (entries[first + std::countr_zero(rest)].*global.list).push_back(global.index);
      }
    }
  }
  for (ir::EntryInfo& entry : entries) {
    std::ranges::sort(entry.bindings);
    std::ranges::sort(entry.overrides);
  }
}

void check_bindings(const ir::EntryInfo& entry, const ir::Interface& interface, const Decls& resources) {
  std::map<std::pair<uint32_t, uint32_t>, uint32_t> taken;
  for (const uint32_t index : entry.bindings) {
    const ir::BindingInfo& info = interface.bindings[index];
    if (const auto [first, is_new] = taken.emplace(std::pair(info.group, info.binding), index); !is_new) {
      throw Fault(resources[index]->span, "'{}' uses two resources at group {}, binding {}", entry.name,
                  info.group, info.binding)
          .label(resources[first->second]->span, "the other is here");
    }
  }
}

}  // namespace

Reflection reflect(const typed::Module& module) {
  for (const Stage stage : {Stage::Compute, Stage::Vertex, Stage::Fragment}) check_stage(module, stage);

  Reflection reflection;
  ir::Interface& interface = reflection.interface;
  Decls resources;
  for (const ast::Decl* decl : module.syntax.globals) {
    if (decl->kind == ast::Decl::Kind::Assertion) continue;
    const Symbol& symbol = module[decl];
    const std::string name(decl->name);
    if (symbol.is_resource()) {
      resources.push_back(decl);
      const Type* type = symbol.type->element;
      interface.bindings.push_back({.name = name,
                                    .group = symbol.group,
                                    .binding = symbol.binding,
                                    .space = symbol.type->space,
                                    .writable = is_writable(symbol),
                                    .type = type,
                                    .texture = type->texture,
                                    .requires_format = type->texture && type->texture->format,
                                    .is_comparison = type == ir::sampler_type(true)});
    } else if (decl->kind == ast::Decl::Kind::Override) {
      reflection.overrides.push_back(decl);
      interface.overrides.push_back({name, symbol.override_id, symbol.type->scalar, decl->value != nullptr});
    } else if (symbol.function && symbol.function->stage) {
      reflection.entries.push_back(decl);
      interface.entries.push_back({name, *symbol.function->stage, symbol.function->workgroup_size});
    }
  }
  find_uses(module.syntax, resources, reflection);
  for (const ir::EntryInfo& entry : interface.entries) check_bindings(entry, interface, resources);
  return reflection;
}

}  // namespace lanework::wgsl
