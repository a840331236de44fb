// The instance and its adapters: what they offer, and the request for a device.
#include "binding.h"

namespace lanework::node {
namespace {

/// Calls `visit(name, member)` for each limit.
void for_each_limit(WGPULimits& limits, const auto& visit) {
#define LIMIT(name) visit(#name, limits.name)
  LIMIT(maxTextureDimension1D);
  LIMIT(maxTextureDimension2D);
  LIMIT(maxTextureDimension3D);
  LIMIT(maxTextureArrayLayers);
  LIMIT(maxBindGroups);
  LIMIT(maxBindGroupsPlusVertexBuffers);
  LIMIT(maxBindingsPerBindGroup);
  LIMIT(maxDynamicUniformBuffersPerPipelineLayout);
  LIMIT(maxDynamicStorageBuffersPerPipelineLayout);
  LIMIT(maxSampledTexturesPerShaderStage);
  LIMIT(maxSamplersPerShaderStage);
  LIMIT(maxStorageBuffersPerShaderStage);
  LIMIT(maxStorageTexturesPerShaderStage);
  LIMIT(maxUniformBuffersPerShaderStage);
  LIMIT(maxUniformBufferBindingSize);
  LIMIT(maxStorageBufferBindingSize);
  LIMIT(minUniformBufferOffsetAlignment);
  LIMIT(minStorageBufferOffsetAlignment);
  LIMIT(maxVertexBuffers);
  LIMIT(maxBufferSize);
  LIMIT(maxVertexAttributes);
  LIMIT(maxVertexBufferArrayStride);
  LIMIT(maxInterStageShaderVariables);
  LIMIT(maxColorAttachments);
  LIMIT(maxColorAttachmentBytesPerSample);
  LIMIT(maxComputeWorkgroupStorageSize);
  LIMIT(maxComputeInvocationsPerWorkgroup);
  LIMIT(maxComputeWorkgroupSizeX);
  LIMIT(maxComputeWorkgroupSizeY);
  LIMIT(maxComputeWorkgroupSizeZ);
  LIMIT(maxComputeWorkgroupsPerDimension);
#undef LIMIT
}

template <Handle Owner, auto kGetLimits>
napi_value limits_of(Context& context, Owner owner) {
  WGPULimits limits = WGPU_LIMITS_INIT;
  kGetLimits(owner, &limits);
  std::vector<napi_value> values;
  for_each_limit(limits,
                 [&](const char* /*name*/, uint64_t value) { values.push_back(number(context.env, value)); });
  return array(context.env, values);
}

napi_value limit_names(Context& context) {
  WGPULimits any{};
  std::vector<napi_value> names;
  for_each_limit(any,
                 [&](const char* name, uint64_t /*value*/) { names.push_back(string(context.env, name)); });
  return array(context.env, names);
}

template <Handle Owner, typename List, auto kGetFeatures, auto kFree>
napi_value features_of(Context& context, Owner owner) {
  List list{};
  kGetFeatures(owner, &list);
  std::vector<napi_value> features;
  for (const auto feature : std::span(list.features, list.featureCount))
    features.push_back(number(context.env, feature));
  kFree(list);
  return array(context.env, features);
}

napi_value adapter_info(Context& context, WGPUAdapter adapter) {
  WGPUAdapterInfo info = WGPU_ADAPTER_INFO_INIT;
  wgpuAdapterGetInfo(adapter, &info);
  napi_env env = context.env;
  napi_value fields = array(env, {string(env, copy(info.vendor)), string(env, copy(info.architecture)),
                                  string(env, copy(info.device)), string(env, copy(info.description)),
                                  number(env, info.subgroupMinSize), number(env, info.subgroupMaxSize),
                                  number(env, info.adapterType == WGPUAdapterType_CPU)});
  wgpuAdapterInfoFreeMembers(info);
  return fields;
}

WGPUInstance create_instance() { return wgpuCreateInstance(nullptr); }

void request_adapter(Context& context, Ticket ticket, WGPUInstance instance, WGPUPowerPreference power,
                     WGPUBool wants_fallback) {
  const WGPURequestAdapterOptions options{.powerPreference = power, .forceFallbackAdapter = wants_fallback};
  wgpuInstanceRequestAdapter(
      instance, &options,
      context.mailbox->request<WGPURequestAdapterCallbackInfo>(ticket, answer_with_object));
}

void on_loss(const WGPUDevice* /*device*/, WGPUDeviceLostReason reason, WGPUStringView message, void* address,
             void* ticket) {
  Mailbox::notify(address, ticket, {reason, copy(message)});
}

void on_error(const WGPUDevice* /*device*/, WGPUErrorType type, WGPUStringView message, void* address,
              void* ticket) {
  Mailbox::notify(address, ticket, {.message = copy(message), .error_type = type});
}

/// `wishes` holds a value for every limit, followed by the features. The device's uncaptured errors and its
/// loss are delivered to the `events` ticket.
void request_device(Context& context, Ticket ticket, WGPUAdapter adapter, WGPUStringView label,
                    WGPUStringView queue_label, Numbers wishes, Ticket events) {
  WGPULimits limits = WGPU_LIMITS_INIT;
  for_each_limit(limits, [&]<typename T>(const char* /*name*/, T& limit) { limit = wishes.integer<T>(); });
  std::vector<WGPUFeatureName> features;
  while (!wishes.empty()) features.push_back(wishes.integer<WGPUFeatureName>());
  Mailbox& mailbox = *context.mailbox;
  const WGPUDeviceDescriptor descriptor{
      .label = label,
      .requiredFeatureCount = features.size(),
      .requiredFeatures = features.data(),
      .requiredLimits = &limits,
      .defaultQueue = {.label = queue_label},
      .deviceLostCallbackInfo = mailbox.listen<WGPUDeviceLostCallbackInfo>(events, on_loss),
      .uncapturedErrorCallbackInfo = mailbox.listen<WGPUUncapturedErrorCallbackInfo>(events, on_error)};
  wgpuAdapterRequestDevice(adapter, &descriptor,
                           mailbox.request<WGPURequestDeviceCallbackInfo>(ticket, answer_with_object));
}

}  // namespace

std::vector<Function> adapter_functions() {
  return {
      {"createInstance", bound<create_instance>},
      {"languageFeatures",
       bound<features_of<WGPUInstance, WGPUSupportedWGSLLanguageFeatures, wgpuInstanceGetWGSLLanguageFeatures,
                         wgpuSupportedWGSLLanguageFeaturesFreeMembers>>},
      {"requestAdapter", bound<request_adapter>},
      {"adapterInfo", bound<adapter_info>},
      {"limitNames", bound<limit_names>},
      {"adapterLimits", bound<limits_of<WGPUAdapter, wgpuAdapterGetLimits>>},
      {"adapterFeatures", bound<features_of<WGPUAdapter, WGPUSupportedFeatures, wgpuAdapterGetFeatures,
                                            wgpuSupportedFeaturesFreeMembers>>},
      {"requestDevice", bound<request_device>},
      {"deviceLimits", bound<limits_of<WGPUDevice, wgpuDeviceGetLimits>>},
      {"deviceFeatures", bound<features_of<WGPUDevice, WGPUSupportedFeatures, wgpuDeviceGetFeatures,
                                           wgpuSupportedFeaturesFreeMembers>>},
  };
}

}  // namespace lanework::node
