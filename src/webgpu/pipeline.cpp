#include "webgpu/pipeline.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "base/wording.h"
#include "webgpu/shader.h"
#include "webgpu/watch.h"

namespace lanework::webgpu {
namespace {

uint32_t choose_entry(const ShaderModule& module, WGPUStringView given) {
  const std::vector<ir::EntryInfo>& entries = module.program->interface().entries;
  const auto is_compute = [](const ir::EntryInfo& entry) {
    return entry.stage == ir::EntryInfo::Stage::Compute;
  };
  if (!given.data && given.length != 0) {
    const auto count = std::ranges::count_if(entries, is_compute);
    require(count == 1, "no entryPoint is named, and {} has {} for compute", module, count);
    return std::ranges::find_if(entries, is_compute) - entries.begin();
  }
  const std::string_view name = text_of(given);
  const auto found = std::ranges::find(entries, name, &ir::EntryInfo::name);
  if (found == entries.end()) {
    throw Refusal{fmt::format("{} has no entry point '{}'; {}", module, name,
                              offer_choices(name, names_of(entries), "entry points"))};
  }
  require(is_compute(*found), "the entry point '{}' of {} is not for compute", name, module);
  return found - entries.begin();
}

/// Converts a pipeline constant as WebIDL does, truncating toward zero for an integer type.
ir::Constant convert(const ir::OverrideInfo& info, double value) {
  if (is_integer(info.type)) value = std::trunc(value) + 0.0;
  if (info.type == Scalar::Bool && std::isfinite(value)) value = value != 0;
  require(fits(info.type, value), "the constant '{}' has type {}, which cannot hold {}", info.name,
          name_of(info.type), value);
  return {info.type, bits_of(info.type, value)};
}

/// The result keeps the original alive, since a kernel's names are views of its text.
std::shared_ptr<const Source> renamed(const std::shared_ptr<const Source>& original,
                                      const std::string& name) {
  const auto both = std::make_shared<std::pair<Source, std::shared_ptr<const Source>>>(
      Source(name, std::string(original->text())), original);
  return {both, &both->first};
}

runtime::Recipe recipe_of(const ShaderModule& module, const WGPUComputeState& stage) {
  runtime::Recipe recipe{.source = module.source,
                         .program = module.program,
                         .entry = choose_entry(module, stage.entryPoint),
                         .options = {.subgroup_size = module.device->adapter->settings.subgroup_size}};
  const ir::Interface& interface = module.program->interface();
  std::vector<std::string> keys;
  for (const ir::OverrideInfo& info : interface.overrides)
    keys.push_back(info.id ? std::to_string(*info.id) : info.name);

  for (const WGPUConstantEntry& constant : std::span(stage.constants, stage.constantCount)) {
    const std::string_view key = text_of(constant.key);
    const size_t index = std::ranges::find(keys, key) - keys.begin();
    if (index == keys.size())
      throw Refusal{
          fmt::format("{} has no constant '{}'; {}", module, key, offer_choices(key, keys, "constants"))};
    require(recipe.values.emplace(index, convert(interface.overrides[index], constant.value)).second,
            "the constant '{}' is given twice", key);
  }
  if (const std::optional<uint32_t> missing = recipe.missing_override())
    throw Refusal{fmt::format("the constant '{}' has no default, so it needs a value", keys[*missing])};
  return recipe;
}

void require_workgroup_within_limits(const ir::Module& kernel, const WGPULimits& limits) {
  const std::array most{limits.maxComputeWorkgroupSizeX, limits.maxComputeWorkgroupSizeY,
                        limits.maxComputeWorkgroupSizeZ};
  for (size_t axis = 0; axis < most.size(); ++axis) {
    require(kernel.workgroup_size[axis] <= most[axis],
            "the workgroup's size is {}, but maxComputeWorkgroupSize{} is {}", kernel.workgroup_size[axis],
            "XYZ"[axis], most[axis]);
  }
  require(kernel.invocations() <= limits.maxComputeInvocationsPerWorkgroup,
          "a workgroup has {} invocations, but maxComputeInvocationsPerWorkgroup is {}", kernel.invocations(),
          limits.maxComputeInvocationsPerWorkgroup);
  uint64_t bytes = 0;
  for (const ir::Variable* variable : kernel.variables) {
    if (variable->space == ir::Space::Workgroup) bytes += (variable->type->size + 15) / 16 * 16;
  }
  require(bytes <= limits.maxComputeWorkgroupStorageSize,
          "a workgroup has {} bytes of memory, but maxComputeWorkgroupStorageSize is {}", bytes,
          limits.maxComputeWorkgroupStorageSize);
}

std::optional<uint32_t> most_workgroups_of(const ir::Module& kernel) {
  const auto takes = [&](ir::Input input) {
    return std::ranges::any_of(kernel.entry().body.insts, [&](const ir::Inst* inst) {
      return inst->op == ir::Op::Input && inst->input == input;
    });
  };
  if (takes(ir::Input::GlobalInvocationIndex)) return UINT32_MAX / kernel.invocations();
  if (takes(ir::Input::WorkgroupIndex)) return UINT32_MAX;
  return std::nullopt;
}

ir::Handles suggested_handles(const ir::Module& kernel) {
  ir::Handles handles;
  for (const ir::Variable* variable : ir::handle_variables(kernel)) {
    ir::Handle& handle = handles.emplace_back();
    if (const std::optional<ir::Texture>& texture = variable->type->texture)
      handle.format = &texture->usual_format();
    if (variable->type == ir::sampler_type(true)) handle.sampler.compare = lanework::Sampler::Compare::Less;
  }
  return handles;
}

/// Whether the shader alone decides the code, as it does unless it has a sampler or a sampled texture.
bool has_one_code(const ComputePipeline& pipeline) {
  return std::ranges::all_of(pipeline.handle_slots, [&](const ComputePipeline::Slot& slot) {
    return pipeline.groups[slot.group]->entries[slot.entry].resource == Resource::StorageTexture;
  });
}

void fill(ComputePipeline& pipeline, const WGPUComputePipelineDescriptor& descriptor) {
  Device& device = *pipeline.device;
  const WGPUComputeState& stage = descriptor.compute;
  if (descriptor.layout) pipeline.groups = device.usable(of(descriptor.layout)).groups;
  const ShaderModule& module = device.usable(of(stage.module));
  const auto code = std::make_shared<Code>();
  code->backend = device.adapter->backend;
  code->recipe = recipe_of(module, stage);
  if (module.label.empty() && !pipeline.label.empty())
    code->recipe.source = renamed(module.source, pipeline.label);
  ir::Module kernel = code->whole_kernel();
  require_workgroup_within_limits(kernel, device.limits());
  code->most_workgroups = most_workgroups_of(kernel);
  code->recipe.handles = suggested_handles(kernel);
  match_layouts(pipeline, kernel, !descriptor.layout);
  if (const check::Watch* watch = device.adapter->settings.watch) prepare_check(*code, *watch);
  pipeline.code = code;
}

}  // namespace

const std::shared_ptr<const Code>& ComputePipeline::code_for(const ir::Handles& handles) {
  if (const auto known = variants.find(handles); known != variants.end()) return known->second;
  std::shared_ptr<const Code> chosen = code;
  if (handles != code->recipe.handles) {
    const auto made = std::make_shared<Code>();
    made->backend = code->backend;
    made->recipe = code->recipe;
    made->recipe.handles = handles;
    made->most_workgroups = code->most_workgroups;
    if (const check::Watch* watch = device->adapter->settings.watch) prepare_check(*made, *watch);
    chosen = made;
  }
  compile_in_background(chosen);
  return variants[handles] = chosen;
}

}  // namespace lanework::webgpu

using namespace lanework::webgpu;

WGPUComputePipeline wgpuDeviceCreateComputePipeline(WGPUDevice device,
                                                    const WGPUComputePipelineDescriptor* descriptor) {
  return of(device)->create<ComputePipeline>("createComputePipeline", label_of(descriptor),
                                             [&](ComputePipeline& pipeline) {
                                               fill(pipeline, *descriptor);
                                               if (has_one_code(pipeline))
                                                 compile_in_background(pipeline.code);
                                             });
}

WGPUFuture wgpuDeviceCreateComputePipelineAsync(WGPUDevice handle,
                                                const WGPUComputePipelineDescriptor* descriptor,
                                                WGPUCreateComputePipelineAsyncCallbackInfo info) {
  Device& device = *of(handle);
  const auto pipeline = Ref<ComputePipeline>::make(device, label_of(descriptor));
  const auto failure = std::make_shared<std::optional<Refusal>>();
  const WGPUFuture future = device.instance().promise(info, [=] {
    if (!*failure || pipeline->device->is_lost())
      return call_back(info, WGPUCreatePipelineAsyncStatus_Success, pipeline.share(), view_of(""));
    call_back(info,
              (*failure)->type == WGPUErrorType_Validation ? WGPUCreatePipelineAsyncStatus_ValidationError
                                                           : WGPUCreatePipelineAsyncStatus_InternalError,
              nullptr, view_of("createComputePipelineAsync: " + (*failure)->message));
  });
  const auto end = [=](std::optional<Refusal> refusal) {
    pipeline->is_valid = !refusal;
    *failure = std::move(refusal);
    pipeline->device->instance().fulfil(future);
  };
  try {
    const Device::Lock lock(device);
    fill(*pipeline, *descriptor);
    compile_in_background(pipeline->code, end);
  } catch (...) {
    end(current_refusal());
  }
  return future;
}

WGPUBindGroupLayout wgpuComputePipelineGetBindGroupLayout(WGPUComputePipeline handle, uint32_t index) {
  ComputePipeline& pipeline = *of(handle);
  Device& device = *pipeline.device;
  return device.create<BindGroupLayout>("getBindGroupLayout", {}, [&](BindGroupLayout& layout) {
    device.usable(&pipeline);
    require(index < device.limits().maxBindGroups, "the index is {}, but maxBindGroups is {}", index,
            device.limits().maxBindGroups);
    if (index < pipeline.groups.size() && pipeline.groups[index])
      layout.entries = pipeline.groups[index]->entries;
    layout.pipeline = pipeline.number;
  });
}
