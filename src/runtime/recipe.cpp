#include "runtime/recipe.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <limits>

#include "passes/pipeline.h"
#include "passes/textures/passes.h"
#include "runtime/kernel_cache.h"
#include "runtime/state.h"

namespace lanework::runtime {
namespace {

constexpr uint32_t kNarrowestSubgroup = 4;
constexpr uint32_t kWidestGang = 128;

ir::OverrideValues resolve_overrides(const Module& module, const ir::Interface& interface,
                                     const KernelOptions& given) {
  ir::OverrideValues values;
  for (const auto& [key, value] : given.overrides) {
    const auto index = static_cast<uint32_t>(&module.override(key) - module.overrides().data());
    const ir::OverrideInfo& info = interface.overrides[index];
    if (!fits(info.type, value)) {
      refuse(fmt::format("override '{}' has type {}, which cannot hold {}", info.name, name_of(info.type),
                         value));
    }
    if (!values.try_emplace(index, info.type, bits_of(info.type, value)).second) {
      refuse(fmt::format("override '{}' is set twice, by its name and by its id", info.name));
    }
  }
  return values;
}

ir::CompileOptions check_options(const KernelOptions& given) {
  const uint32_t size = given.subgroup_size;
  if (!std::has_single_bit(size) || size < kNarrowestSubgroup || size > kWidestGang) {
    refuse(fmt::format("the subgroup size must be a power of two from {} to {}, not {}", kNarrowestSubgroup,
                       kWidestGang, size));
  }
  if (given.lanes != 0 && (!std::has_single_bit(given.lanes) || given.lanes > kWidestGang)) {
    refuse(
        fmt::format("the number of lanes must be a power of two up to {}, not {}", kWidestGang, given.lanes));
  }
  return {.strict = given.strict, .subgroup_size = size, .lanes = given.lanes};
}

/// Describes for the cache key where each macro definition and included file begins in the source's text, and
/// which line included it. The text itself already holds their contents.
std::string outline_of(const Source& source) {
  std::string outline;
  for (const auto& [begin, file, first_line, inclusion] : source.provenance().stretches)
    outline += fmt::format("{} {} {} {};", begin, file, first_line, inclusion.begin);
  for (const std::string& file : source.provenance().files) outline += '\0' + file;
  return outline;
}

}  // namespace

void Recipe::apply(const Module& module, const KernelOptions& given) {
  const ir::Interface& interface = program->interface();
  entry = static_cast<uint32_t>(&module.entry_point(given.entry) - module.entry_points().data());
  values = resolve_overrides(module, interface, given);
  options = check_options(given);
  options.strict |= interface.entries[entry].is_strict;
  if (interface.entries[entry].stage != ir::EntryInfo::Stage::Compute) return;  // The front end refuses it.
  if (const std::optional<uint32_t> missing = missing_override()) {
    const ir::OverrideInfo& info = interface.overrides[*missing];
    refuse(fmt::format("override '{}' has no default, so it needs a value of type {}", info.name,
                       name_of(info.type)));
  }
}

std::optional<uint32_t> Recipe::missing_override() const {
  const ir::Interface& interface = program->interface();
  for (const uint32_t index : interface.entries[entry].overrides) {
    if (!interface.overrides[index].has_default && !values.contains(index)) return index;
  }
  return std::nullopt;
}

void Recipe::assume_handles(const Module& module, const KernelOptions& given) {
  if (given.formats.empty() && given.samplers.empty() && given.mipmapped.empty()) return;
  const ir::Module kernel = make_whole_kernel();
  const EntryPoint& own = module.entry_points()[entry];
  std::vector<const Binding*> bindings;
  for (const ir::Variable* variable : ir::handle_variables(kernel))
    bindings.push_back(&binding_of(*variable, module, own));
  handles.resize(bindings.size());
  const auto assume = [&](const std::string& target, bool is_sampler, const auto& set) {
    const Binding& binding = module.binding(target, own);
    if (is_sampler ? !binding.is_sampler() : !binding.texture)
      refuse(fmt::format("{} is not a {}", describe(binding), is_sampler ? "sampler" : "texture"));
    const auto found = std::ranges::find(bindings, &binding);
    if (found != bindings.end()) set(binding, handles[found - bindings.begin()]);
  };
  for (const auto& format : given.formats) {
    assume(format.first, false, [&](const Binding& binding, ir::Handle& handle) {
      handle.format = &texel_format(format.second);
      check_format(binding, binding.texture.value_or(TextureType()), *handle.format);
    });
  }
  for (const auto& sampler : given.samplers) {
    assume(sampler.first, true, [&](const Binding& binding, ir::Handle& handle) {
      check_sampler(binding, handle.sampler = sampler.second);
    });
  }
  for (const std::string& target : given.mipmapped)
    assume(target, false,
           [](const Binding& binding, ir::Handle& handle) { handle.has_levels = !binding.writable; });
}

ir::Module Recipe::make_whole_kernel(ir::Purpose purpose) const {
  const ExitDelay delay;
  return program->make_kernel(entry, values, {purpose, options.subgroup_size});
}

ir::Module Recipe::make_kernel(ir::Purpose purpose) const {
  const ExitDelay delay;
  ir::Module module = make_whole_kernel(purpose);
  using namespace passes;
  if (!handles.empty() || module.resources().size() != module.buffers().size()) RUN(lower_textures, handles);
  return module;
}

ArtifactCache Recipe::cache() const {
  return [recipe = *this](std::string_view target, const std::function<std::string()>& build) {
    const std::optional<KernelCache> stored = KernelCache::of_user();
    if (!stored) return build();
    const Source& text = *recipe.source;
    return stored->get({outline_of(text), text.text(), recipe.program->binary(), recipe.key(), target},
                       build);
  };
}

std::string Recipe::key() const {
  // The structured binding stops compiling if an option is added, so none can be left out of the key.
  const auto& [strict, subgroup_size, lanes] = options;
  std::string key = fmt::format("{} {} {} {}", entry, strict, subgroup_size, lanes);
  for (const auto& [index, value] : values) key += fmt::format(" {}={}", index, value.bits());
  return key + ir::key_of(handles);
}

}  // namespace lanework::runtime
