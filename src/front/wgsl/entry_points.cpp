#include "front/wgsl/entry_points.h"

#include <bit>
#include <map>

#include "front/wgsl/fault.h"

namespace lanework::wgsl {
namespace {

using typed::Restriction;
using typed::Stage;
using typed::Symbol;
using Decls = std::vector<const ast::Decl*>;

constexpr uint8_t kEveryStage =
    typed::bit(Stage::Compute) | typed::bit(Stage::Vertex) | typed::bit(Stage::Fragment);

bool is_writable(const Symbol& variable, const Types& types) {
  const Texture* texture = types.texture_of(variable.type->element);
  return (texture ? texture->access : variable.type->access) != ir::AccessMode::Read;
}

/// The stages that may use a global, for what it is itself.
uint8_t stages_of(const Symbol& symbol, const Types& types) {
  if (!symbol.is_variable()) return kEveryStage;
  if (symbol.type->space == ir::Space::Workgroup) return typed::bit(Stage::Compute);
  return symbol.is_resource() && is_writable(symbol, types) ? kEveryStage & ~typed::bit(Stage::Vertex)
                                                            : kEveryStage;
}

void check_stage(const typed::Module& module, Stage stage) {
  const auto forbids = [&](const Restriction& restriction) {
    return !(restriction.stages & typed::bit(stage));
  };
  std::unordered_map<const ast::Decl*, Restriction> faults;  // The first in each function or its callees.
  for (const typed::Function& function : module.functions) {
    const ast::Decl* decl = function.decl;
    if (const auto own = std::ranges::find_if(function.restrictions, forbids);
        own != function.restrictions.end()) {
      faults.emplace(decl, *own);
    }
    for (const ast::Use& use : decl->uses) {
      const Restriction named{use.span, use.decl->name, stages_of(module[use.decl], module.types)};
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

/// Fills in what each entry point uses, for 64 of them in each walk over the globals.
void find_uses(const ast::Module& syntax, const Decls& resources, Reflection& reflection) {
  constexpr size_t kBatch = 64;
  std::vector<uint64_t> users(syntax.decl_count);
  for (size_t first = 0; first < reflection.entries.size(); first += kBatch) {
    for (const ast::Decl* decl : syntax.ordered) users[decl->id] = 0;
    for (size_t i = first; i < std::min(first + kBatch, reflection.entries.size()); ++i) {
      users[reflection.entries[i]->id] = uint64_t{1} << (i - first);
    }
    for (auto decl = syntax.ordered.rbegin(); decl != syntax.ordered.rend(); ++decl) {
      for (const ast::Use& use : (*decl)->uses) users[use.decl->id] |= users[(*decl)->id];
    }
    const auto record = [&](const Decls& decls, std::vector<uint32_t> ir::EntryInfo::* list) {
      for (uint32_t i = 0; i < decls.size(); ++i) {
        for (uint64_t rest = users[decls[i]->id]; rest != 0; rest &= rest - 1) {
          (reflection.interface.entries[first + std::countr_zero(rest)].*list).push_back(i);
        }
      }
    };
    record(resources, &ir::EntryInfo::bindings);
    record(reflection.overrides, &ir::EntryInfo::overrides);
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
      interface.bindings.push_back({name, symbol.group, symbol.binding, symbol.type->space,
                                    is_writable(symbol, module.types), symbol.type->element});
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
