// A device and what it makes.
#include "binding.h"

namespace lanework::node {
namespace {

void on_scope(WGPUPopErrorScopeStatus status, WGPUErrorType type, WGPUStringView message, void* address,
              void* ticket) {
  Mailbox::answer(address, ticket, {.status = status, .message = copy(message), .error_type = type});
}

void pop_error_scope(Context& context, Ticket ticket, WGPUDevice device) {
  wgpuDevicePopErrorScope(device, context.mailbox->request<WGPUPopErrorScopeCallbackInfo>(ticket, on_scope));
}

uint32_t create_buffer(Context& context, WGPUDevice device, WGPUStringView label, uint64_t size,
                       WGPUBufferUsage usage, WGPUBool is_mapped) {
  const WGPUBufferDescriptor descriptor{
      .label = label, .usage = usage, .size = size, .mappedAtCreation = is_mapped};
  return context.add_with_memory(wgpuDeviceCreateBuffer(device, &descriptor), size);
}

void map_async(Context& context, Ticket ticket, WGPUBuffer buffer, WGPUMapMode mode, size_t offset,
               size_t size) {
  wgpuBufferMapAsync(buffer, mode, offset, size,
                     context.mailbox->request<WGPUBufferMapCallbackInfo>(ticket, answer_with_status));
}

void read_mapped(WGPUBuffer buffer, size_t offset, Bytes bytes) {
  wgpuBufferReadMappedRange(buffer, offset, bytes.data(), bytes.size());
}

void write_mapped(WGPUBuffer buffer, size_t offset, Bytes bytes) {
  wgpuBufferWriteMappedRange(buffer, offset, bytes.data(), bytes.size());
}

WGPUBindGroupLayout create_bind_group_layout(WGPUDevice device, WGPUStringView label, Numbers list) {
  static WGPUExternalTextureBindingLayout external{{.sType = WGPUSType_ExternalTextureBindingLayout}};
  std::vector<WGPUBindGroupLayoutEntry> entries;
  while (!list.empty()) {
    entries.push_back({.nextInChain = list.integer<bool>() ? &external.chain : nullptr,
                       .binding = list.integer<uint32_t>(),
                       .visibility = list.integer<WGPUShaderStage>(),
                       .buffer = {.type = list.integer<WGPUBufferBindingType>(),
                                  .hasDynamicOffset = list.integer<WGPUBool>(),
                                  .minBindingSize = list.integer<uint64_t>()},
                       .sampler = {.type = list.integer<WGPUSamplerBindingType>()},
                       .texture = {.sampleType = list.integer<WGPUTextureSampleType>(),
                                   .viewDimension = list.integer<WGPUTextureViewDimension>(),
                                   .multisampled = list.integer<WGPUBool>()},
                       .storageTexture = {.access = list.integer<WGPUStorageTextureAccess>(),
                                          .format = list.integer<WGPUTextureFormat>(),
                                          .viewDimension = list.integer<WGPUTextureViewDimension>()}});
  }
  const WGPUBindGroupLayoutDescriptor descriptor{
      .label = label, .entryCount = entries.size(), .entries = entries.data()};
  return wgpuDeviceCreateBindGroupLayout(device, &descriptor);
}

WGPUPipelineLayout create_pipeline_layout(Context& context, WGPUDevice device, WGPUStringView label,
                                          Numbers list, uint32_t immediate_size) {
  std::vector<WGPUBindGroupLayout> groups;
  while (!list.empty()) groups.push_back(context.find_or_null<WGPUBindGroupLayout>(list.integer<uint32_t>()));
  const WGPUPipelineLayoutDescriptor descriptor{.label = label,
                                                .bindGroupLayoutCount = groups.size(),
                                                .bindGroupLayouts = groups.data(),
                                                .immediateSize = immediate_size};
  return wgpuDeviceCreatePipelineLayout(device, &descriptor);
}

WGPUBindGroup create_bind_group(Context& context, WGPUDevice device, WGPUStringView label,
                                WGPUBindGroupLayout layout, Numbers list) {
  std::vector<WGPUBindGroupEntry> entries;
  entries.reserve(8);
  while (!list.empty()) {
    entries.push_back({.binding = list.integer<uint32_t>(),
                       .buffer = context.find_or_null<WGPUBuffer>(list.integer<uint32_t>()),
                       .offset = list.integer<uint64_t>(),
                       .size = list.integer<uint64_t>(),
                       .sampler = context.find_or_null<WGPUSampler>(list.integer<uint32_t>()),
                       .textureView = context.find_or_null<WGPUTextureView>(list.integer<uint32_t>())});
  }
  const WGPUBindGroupDescriptor descriptor{
      .label = label, .layout = layout, .entryCount = entries.size(), .entries = entries.data()};
  return wgpuDeviceCreateBindGroup(device, &descriptor);
}

WGPUShaderModule create_shader_module(WGPUDevice device, WGPUStringView label, WGPUStringView code) {
  WGPUShaderSourceWGSL source{{.sType = WGPUSType_ShaderSourceWGSL}, code};
  const WGPUShaderModuleDescriptor descriptor{&source.chain, label};
  return wgpuDeviceCreateShaderModule(device, &descriptor);
}

void on_compilation_info(WGPUCompilationInfoRequestStatus status, const WGPUCompilationInfo* info,
                         void* address, void* ticket) {
  Reply reply{status};
  for (size_t i = 0; info && i < info->messageCount; ++i) {
    const WGPUCompilationMessage& each = info->messages[i];
    reply.compilation.push_back({copy(each.message), each.type, each.lineNum, each.offset, each.length});
  }
  Mailbox::answer(address, ticket, std::move(reply));
}

void get_compilation_info(Context& context, Ticket ticket, WGPUShaderModule module) {
  wgpuShaderModuleGetCompilationInfo(
      module, context.mailbox->request<WGPUCompilationInfoCallbackInfo>(ticket, on_compilation_info));
}

/// `keys` holds the constants' names, concatenated, and `list` each one's name length and value. With a
/// ticket, creation is asynchronous: this returns null, and the pipeline is delivered to the ticket.
WGPUComputePipeline create_compute_pipeline(Context& context, Ticket ticket, WGPUDevice device,
                                            WGPUStringView label, uint32_t layout, WGPUShaderModule module,
                                            WGPUStringView entry, Bytes keys, Numbers list) {
  std::vector<WGPUConstantEntry> constants;
  while (!list.empty()) {
    const auto length = list.integer<size_t>();
    if (length > keys.size()) throw Misuse{"the keys are too short"};
    constants.push_back({.key = {reinterpret_cast<const char*>(keys.data()), length}, .value = list.real()});
    keys = keys.subspan(length);
  }
  const WGPUComputePipelineDescriptor descriptor{.label = label,
                                                 .layout = context.find_or_null<WGPUPipelineLayout>(layout),
                                                 .compute = {.module = module,
                                                             .entryPoint = entry,
                                                             .constantCount = constants.size(),
                                                             .constants = constants.data()}};
  if (ticket == Ticket{}) return wgpuDeviceCreateComputePipeline(device, &descriptor);
  wgpuDeviceCreateComputePipelineAsync(
      device, &descriptor,
      context.mailbox->request<WGPUCreateComputePipelineAsyncCallbackInfo>(ticket, answer_with_object));
  return nullptr;
}

void create_render_pipeline_async(Context& context, Ticket ticket, WGPUDevice device, WGPUStringView label) {
  const WGPURenderPipelineDescriptor descriptor{.label = label};
  wgpuDeviceCreateRenderPipelineAsync(
      device, &descriptor,
      context.mailbox->request<WGPUCreateRenderPipelineAsyncCallbackInfo>(ticket, answer_with_object));
}

WGPUQuerySet create_query_set(WGPUDevice device, WGPUStringView label, WGPUQueryType type, uint32_t count) {
  const WGPUQuerySetDescriptor descriptor{.label = label, .type = type, .count = count};
  return wgpuDeviceCreateQuerySet(device, &descriptor);
}

}  // namespace

#define CREATE(Name) \
  {"create" #Name, bound<create_labelled<WGPU##Name##Descriptor, wgpuDeviceCreate##Name, WGPUDevice>>}

std::vector<Function> device_functions() {
  return {
      {"getQueue", bound<wgpuDeviceGetQueue>},
      {"destroyDevice", bound<wgpuDeviceDestroy>},
      {"pushErrorScope", bound<wgpuDevicePushErrorScope>},
      {"popErrorScope", bound<pop_error_scope>},
      {"createBuffer", bound<create_buffer>},
      {"destroyBuffer", bound<destroy<WGPUBuffer, wgpuBufferDestroy>>},
      {"mapAsync", bound<map_async>},
      {"readMapped", bound<read_mapped>},
      {"writeMapped", bound<write_mapped>},
      {"unmap", bound<wgpuBufferUnmap>},
      {"createBindGroupLayout", bound<create_bind_group_layout>},
      {"createPipelineLayout", bound<create_pipeline_layout>},
      {"createBindGroup", bound<create_bind_group>},
      {"createShaderModule", bound<create_shader_module>},
      {"getCompilationInfo", bound<get_compilation_info>},
      {"createComputePipeline", bound<create_compute_pipeline>},
      {"getBindGroupLayout", bound<wgpuComputePipelineGetBindGroupLayout>},
      {"createQuerySet", bound<create_query_set>},
      {"destroyQuerySet", bound<wgpuQuerySetDestroy>},
      CREATE(CommandEncoder),
      CREATE(RenderBundleEncoder),
      CREATE(RenderPipeline),
      {"createRenderPipelineAsync", bound<create_render_pipeline_async>},
      {"getRenderBindGroupLayout", bound<wgpuRenderPipelineGetBindGroupLayout>},
  };
}

}  // namespace lanework::node
