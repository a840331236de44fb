#include <nlohmann/json.hpp>
#include <set>

#include "base/wording.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "cli/shader.h"
#include "host/layout.h"
#include "host/texture_array.h"

namespace lanework::cli {
namespace {

using Json = nlohmann::ordered_json;

std::string_view stage_of(const EntryPoint& entry) {
  switch (entry.stage) {
    case EntryPoint::Stage::Vertex: return "vertex";
    case EntryPoint::Stage::Fragment: return "fragment";
    default: return "compute";
  }
}

std::string_view space_of(const Binding& binding) {
  switch (binding.kind) {
    case Binding::Kind::Uniform: return "uniform";
    case Binding::Kind::Storage: return "storage";
    default: return "handle";
  }
}

std::string_view access_of(const Binding& binding) { return binding.writable ? "read_write" : "read"; }

/// Lists each struct that the bindings use, once, after the structs that it contains.
class StructList {
 public:
  explicit StructList(const Module& module) {
    for (const Binding& binding : module.bindings()) add(*binding.type);
  }

  const std::vector<const Type*>& structs() const { return structs_; }

 private:
  void add(const Type& type) {
    if (type.element) return add(*type.element);
    if (!host::is_struct(type) || !seen_.insert(&type).second) return;
    for (const Type::Member& member : type.members) add(*member.type);
    structs_.push_back(&type);
  }

  std::set<const Type*> seen_;
  std::vector<const Type*> structs_;
};

template <typename Item>
std::vector<std::string> names_at(const std::vector<uint32_t>& indices, const std::vector<Item>& items) {
  std::vector<std::string> names;
  names.reserve(indices.size());
  for (const uint32_t index : indices) names.push_back(items[index].name);
  return names;
}

Json with_type(Json object, const Type& type) {
  object["type"] = type.name;
  if (type.kind == Type::Kind::Opaque) return object;
  object["size"] = type.size;
  object["align"] = type.align;
  if (type.kind == Type::Kind::Array || type.kind == Type::Kind::Matrix) object["stride"] = type.stride;
  object["runtime_sized"] = tail_of(type).has_value();
  return object;
}

Json to_json(const EntryPoint& entry, const Module& module) {
  Json object = {{"name", entry.name}, {"stage", stage_of(entry)}};
  if (entry.stage == EntryPoint::Stage::Compute) {
    for (const uint32_t size : entry.workgroup_size)
      object["workgroup_size"].push_back(size != 0 ? Json(size) : Json());
  }
  object["bindings"] = names_at(entry.bindings, module.bindings());
  object["overrides"] = names_at(entry.overrides, module.overrides());
  return object;
}

Json to_json(const TextureType& type) {
  return {{"dimension", host::name_of_dimension(type.dimension)},
          {"scalar", name_of(type.scalar)},
          {"depth", type.is_depth},
          {"format", type.format},
          {"requires_format", type.requires_format}};
}

void print_json(const Module& module) {
  Json entries = Json::array();
  Json bindings = Json::array();
  Json overrides = Json::array();
  Json structs = Json::array();
  for (const EntryPoint& entry : module.entry_points()) entries.push_back(to_json(entry, module));
  for (const Binding& binding : module.bindings()) {
    bindings.push_back(with_type({{"name", binding.name},
                                  {"group", binding.group},
                                  {"binding", binding.binding},
                                  {"space", space_of(binding)},
                                  {"access", access_of(binding)}},
                                 *binding.type));
    if (binding.texture) bindings.back()["texture"] = to_json(*binding.texture);
    if (binding.is_sampler()) bindings.back()["sampler"] = {{"comparison", binding.is_comparison}};
  }
  for (const Override& item : module.overrides()) {
    overrides.push_back({{"name", item.name},
                         {"id", item.id ? Json(*item.id) : Json()},
                         {"type", name_of(item.type)},
                         {"has_default", item.has_default}});
  }
  for (const StructList list(module); const Type* type : list.structs()) {
    Json members = Json::array();
    for (const Type::Member& member : type->members) {
      members.push_back(with_type({{"name", member.name}, {"offset", member.offset}}, *member.type));
    }
    structs.push_back(
        {{"name", type->name}, {"size", type->size}, {"align", type->align}, {"members", members}});
  }
  const Json all = {
      {"entry_points", entries}, {"bindings", bindings}, {"overrides", overrides}, {"structs", structs}};
  fmt::print("{}\n", all.dump(2));
}

std::string spell_size(const Type& type) {
  const auto tail = tail_of(type);
  if (!tail) return counted(type.size, "byte");
  return fmt::format("{}{} bytes an element",
                     tail->offset != 0 ? fmt::format("{} bytes and ", tail->offset) : "",
                     tail->array->stride);
}

void print_entry_point(const EntryPoint& entry, const Module& module) {
  std::string size;
  for (const uint32_t side : entry.workgroup_size) {
    size += (size.empty() ? ", workgroup size " : " x ") + (side != 0 ? std::to_string(side) : "override");
  }
  fmt::print("entry point {}: {}{}", entry.name, stage_of(entry),
             entry.stage == EntryPoint::Stage::Compute ? size : "");
  for (const char* lead = "; uses "; const std::string& name : names_at(entry.bindings, module.bindings())) {
    fmt::print("{}{}", std::exchange(lead, ", "), name);
  }
  fmt::print("\n");
}

void print_text(const Module& module) {
  for (const EntryPoint& entry : module.entry_points()) print_entry_point(entry, module);
  for (const Binding& binding : module.bindings()) {
    fmt::print("binding {}:{} {}: {}", binding.group, binding.binding, binding.name, binding.type->name);
    if (binding.kind != Binding::Kind::Handle) {
      fmt::print(", {}, {}, {}", space_of(binding), access_of(binding), spell_size(*binding.type));
    } else if (const auto& texture = binding.texture) {
      fmt::print(", {}, {}{}", access_of(binding), texture->requires_format ? "" : "by default ",
                 texture->format);
    }
    fmt::print("\n");
  }
  for (const Override& item : module.overrides()) {
    fmt::print("override {}: {}{}{}\n", item.name, name_of(item.type),
               item.id ? fmt::format(", id {}", *item.id) : "", item.has_default ? "" : ", no default");
  }
  for (const StructList list(module); const Type* type : list.structs()) {
    fmt::print("struct {}: {}, aligned to {}\n", type->name, spell_size(*type), type->align);
    for (const Type::Member& member : type->members) {
      fmt::print("  {:>6}  {}: {}\n", member.offset, member.name, member.type->name);
    }
  }
}

}  // namespace

void reflect(const Options& options) {
  const Module module = load_module(options.file, options.settings);
  options.json ? print_json(module) : print_text(module);
}

}  // namespace lanework::cli
