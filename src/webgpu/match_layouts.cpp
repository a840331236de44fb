// Matches a kernel's buffers, textures and samplers with the entries of its pipeline's layouts.
#include <algorithm>

#include "passes/textures/passes.h"
#include "webgpu/pipeline.h"

namespace lanework::webgpu {
namespace {

/// A texture, and a sampler that the kernel uses on it.
using Pair = std::pair<const ir::Variable*, const ir::Variable*>;

std::vector<Pair> pairs_of(ir::Module& kernel) {
  std::vector<Pair> pairs;
  if (ir::handle_variables(kernel).empty()) return pairs;
  passes::resolve_handles(kernel);
  for (const ir::Function* function : kernel.functions) {
    ir::walk(function->body, [&](const ir::Inst& inst) {
      if (!ir::is_on_texture(inst.op)) return;
      const ir::TextureCall call = ir::TextureCall::of(inst);
      if (!call.sampler) return;
      const Pair pair{call.texture->variable, call.sampler->variable};
      if (std::ranges::count(pairs, pair) == 0) pairs.push_back(pair);
    });
  }
  return pairs;
}

std::string describe(const ir::Variable& variable) {
  return fmt::format("'{}' ({}:{})", variable.name, variable.group, variable.binding);
}

WGPUTextureViewDimension dimension_of(const ir::Texture& texture) {
  switch (texture.dimension) {
    case ir::Dimension::D1: return WGPUTextureViewDimension_1D;
    case ir::Dimension::D2Array: return WGPUTextureViewDimension_2DArray;
    case ir::Dimension::D3: return WGPUTextureViewDimension_3D;
    case ir::Dimension::Cube: return WGPUTextureViewDimension_Cube;
    case ir::Dimension::CubeArray: return WGPUTextureViewDimension_CubeArray;
    default: return WGPUTextureViewDimension_2D;
  }
}

WGPUTextureSampleType sample_type_of(const ir::Texture& texture, bool is_sampled) {
  if (texture.family == ir::Texture::Family::Depth) return WGPUTextureSampleType_Depth;
  if (texture.scalar == Scalar::I32) return WGPUTextureSampleType_Sint;
  if (texture.scalar == Scalar::U32) return WGPUTextureSampleType_Uint;
  return is_sampled ? WGPUTextureSampleType_Float : WGPUTextureSampleType_UnfilterableFloat;
}

/// The entry that the layout 'auto' has for a variable.
LayoutEntry entry_for(const ir::Variable& variable, const std::vector<Pair>& pairs) {
  LayoutEntry entry{variable.binding, WGPUShaderStage_Compute};
  const std::optional<ir::Texture>& texture = variable.type->texture;
  if (variable.is_buffer()) {
    entry.resource = variable.space == ir::Space::Uniform ? Resource::Uniform
                     : variable.writable                  ? Resource::Storage
                                                          : Resource::ReadOnlyStorage;
    entry.least_size = variable.type->size;
  } else if (!texture) {
    entry.resource = Resource::Sampler;
    entry.sampler_type = variable.type == ir::sampler_type(true) ? WGPUSamplerBindingType_Comparison
                                                                 : WGPUSamplerBindingType_Filtering;
  } else if (texture->family == ir::Texture::Family::Storage) {
    entry.resource = Resource::StorageTexture;
    entry.dimension = dimension_of(*texture);
    entry.access = texture->access == ir::AccessMode::Read    ? WGPUStorageTextureAccess_ReadOnly
                   : texture->access == ir::AccessMode::Write ? WGPUStorageTextureAccess_WriteOnly
                                                              : WGPUStorageTextureAccess_ReadWrite;
    entry.format = Format::find(texture->format->name);
    require(entry.format, "{} has the format '{}', which WebGPU lacks", describe(variable),
            texture->format->name);
  } else {
    entry.resource = Resource::Texture;
    entry.dimension = dimension_of(*texture);
    entry.sample_type = sample_type_of(*texture, std::ranges::count(pairs, &variable, &Pair::first) != 0);
  }
  return entry;
}

void make_own_layouts(ComputePipeline& pipeline, const ir::Module& kernel, const std::vector<Pair>& pairs) {
  static std::atomic<uint64_t> count = 0;
  Device& device = *pipeline.device;
  pipeline.number = ++count;
  for (const ir::Variable* variable : kernel.resources()) {
    require(variable->group < device.limits().maxBindGroups, "'{}' is in group {}, but maxBindGroups is {}",
            variable->name, variable->group, device.limits().maxBindGroups);
    pipeline.groups.resize(std::max<size_t>(pipeline.groups.size(), variable->group + 1));
    Ref<BindGroupLayout>& layout = pipeline.groups[variable->group];
    if (!layout) layout = Ref<BindGroupLayout>::make(device, pipeline.label);
    const LayoutEntry& entry = layout->entries.emplace_back(entry_for(*variable, pairs));
    if (entry.format) entry.format->require_storage(entry.access, device.capabilities);
  }
  for (const Ref<BindGroupLayout>& layout : pipeline.groups) {
    if (!layout) continue;
    layout->finish();
    layout->pipeline = pipeline.number;
    layout->is_valid = true;
  }
  require_within_limits(pipeline.groups, device.limits());
}

const LayoutEntry& find_entry(const ir::Variable& variable, const GroupLayouts& groups) {
  const BindGroupLayout* layout = variable.group < groups.size() ? groups[variable.group].get() : nullptr;
  const LayoutEntry* entry = layout ? layout->find(variable.binding) : nullptr;
  if (!entry) throw Refusal{fmt::format("the shader uses {}, which the layout lacks", describe(variable))};
  return *entry;
}

void require_suitable(const LayoutEntry& given, const LayoutEntry& own, std::string_view name) {
  const auto match = [&]<typename T>(T LayoutEntry::* member, bool is_excused = false) {
    if (given.*member == own.*member || is_excused) return;
    throw Refusal{fmt::format("{} is {} in the shader, but {} in the layout", name, name_of(own.*member),
                              name_of(given.*member))};
  };
  require(given.visibility & WGPUShaderStage_Compute, "the layout hides {} from the compute stage", name);
  match(&LayoutEntry::resource);
  match(&LayoutEntry::dimension);
  match(&LayoutEntry::sampler_type, own.sampler_type == WGPUSamplerBindingType_Filtering &&
                                        given.sampler_type == WGPUSamplerBindingType_NonFiltering);
  match(&LayoutEntry::sample_type, own.sample_type == WGPUTextureSampleType_UnfilterableFloat &&
                                       given.sample_type == WGPUTextureSampleType_Float);
  match(&LayoutEntry::access, own.access == WGPUStorageTextureAccess_WriteOnly &&
                                  given.access == WGPUStorageTextureAccess_ReadWrite);
  if (own.format)
    require(given.format == own.format, "{} is '{}' in the shader, but '{}' in the layout", name,
            own.format->name, given.format->name);
  require(!given.is_multisampled, "{} is multisampled in the layout, but not in the shader", name);
  require(given.least_size == 0 || given.least_size >= own.least_size,
          "{} needs {} bytes, but its minBindingSize is {}", name, own.least_size, given.least_size);
}

}  // namespace

void match_layouts(ComputePipeline& pipeline, ir::Module& kernel, bool is_auto) {
  const std::vector<Pair> pairs = pairs_of(kernel);
  if (is_auto) make_own_layouts(pipeline, kernel, pairs);
  for (const ir::Variable* variable : kernel.resources()) {
    const LayoutEntry& given = find_entry(*variable, pipeline.groups);
    const LayoutEntry own = entry_for(*variable, {});
    const std::string name = describe(*variable);
    require_suitable(given, own, name);
    const auto index = static_cast<uint32_t>(&given - pipeline.groups[variable->group]->entries.data());
    (own.is_buffer() ? pipeline.slots : pipeline.handle_slots)
        .push_back({name, variable->group, index, own.least_size});
  }
  for (const auto& [texture, sampler] : pairs) {
    const WGPUTextureSampleType type = find_entry(*texture, pipeline.groups).sample_type;
    require(type == WGPUTextureSampleType_Float ||
                find_entry(*sampler, pipeline.groups).sampler_type != WGPUSamplerBindingType_Filtering,
            "{} is {}, so it cannot be sampled with {}, which is 'filtering' in the layout",
            describe(*texture), name_of(type), describe(*sampler));
  }
}

}  // namespace lanework::webgpu
