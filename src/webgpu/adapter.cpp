#include "webgpu/adapter.h"

#include <algorithm>

#include "webgpu/capabilities.h"
#include "webgpu/device.h"
#include "webgpu/wgpu_native.h"

namespace lanework::webgpu {

Adapter::Adapter(Instance& owner, bool wants_fallback)
    : instance(&owner), settings(Settings::from_environment()) {
  if (wants_fallback && settings.device == "cuda") settings.device = "cpu";
  if (settings.is_checked()) settings.device = "interp";
  backend = runtime::open_backend(settings.device);
  backend->allow_drafts();
  description = backend->description();
}

WGPUStatus Adapter::report(WGPUAdapterInfo& into) const {
  // The strings may outlive the adapter, so they share one allocation, which `into.description` owns.
  const std::string_view name = settings.device;
  char* text = new char[description.size() + name.size()];
  std::ranges::copy(name, std::ranges::copy(description, text).out);
  into = {.nextInChain = into.nextInChain,
          .vendor = view_of("lanework"),
          .architecture = {text + description.size(), name.size()},
          .device = view_of("lanework"),
          .description = {text, description.size()},
          .backendType = WGPUBackendType_WebGPU,
          .adapterType = backend->is_on_host() ? WGPUAdapterType_CPU : WGPUAdapterType_DiscreteGPU,
          .subgroupMinSize = settings.subgroup_size,
          .subgroupMaxSize = settings.subgroup_size};
  return WGPUStatus_Success;
}

}  // namespace lanework::webgpu

using namespace lanework::webgpu;

WGPUFuture wgpuInstanceRequestAdapter(WGPUInstance instance, const WGPURequestAdapterOptions* options,
                                      WGPURequestAdapterCallbackInfo info) {
  try {
    const auto adapter = Ref<Adapter>::make(*of(instance), options && options->forceFallbackAdapter);
    return of(instance)->fulfilled(
        info, [=] { call_back(info, WGPURequestAdapterStatus_Success, adapter.share(), view_of("")); });
  } catch (const std::exception& error) {
    return of(instance)->fulfilled(info, [info, message = std::string(error.what())] {
      call_back(info, WGPURequestAdapterStatus_Unavailable, nullptr, view_of(message));
    });
  }
}

WGPUFuture wgpuAdapterRequestDevice(WGPUAdapter adapter, const WGPUDeviceDescriptor* descriptor,
                                    WGPURequestDeviceCallbackInfo info) {
  Instance& instance = *of(adapter)->instance;
  const WGPUDeviceDescriptor asked = descriptor ? *descriptor : WGPUDeviceDescriptor{};
  if (is_for_wgpu_native(asked)) info.mode = WGPUCallbackMode_AllowSpontaneous;
  try {
    const auto device = Ref<Device>::make(*of(adapter), asked);
    return instance.fulfilled(
        info, [=] { call_back(info, WGPURequestDeviceStatus_Success, device.share(), view_of("")); },
        [=] { wgpuDeviceRelease(device.share()); });
  } catch (const Refusal& refusal) {
    const std::string message = "requestDevice: " + refusal.message;
    const WGPUFuture future = instance.fulfilled(
        info, [=] { call_back(info, WGPURequestDeviceStatus_Error, nullptr, view_of(message)); });
    if (is_for_wgpu_native(asked)) return future;
    instance.fulfilled(asked.deviceLostCallbackInfo, [message, lost = asked.deviceLostCallbackInfo] {
      WGPUDevice none = nullptr;
      call_back(lost, &none, WGPUDeviceLostReason_FailedCreation, view_of(message));
    });
    return future;
  }
}

WGPUStatus wgpuAdapterGetInfo(WGPUAdapter adapter, WGPUAdapterInfo* info) {
  return of(adapter)->report(*info);
}
void wgpuAdapterInfoFreeMembers(WGPUAdapterInfo info) { delete[] info.description.data; }

WGPUStatus wgpuAdapterGetLimits(WGPUAdapter /*any*/, WGPULimits* limits) {
  return Capabilities::best().report(*limits);
}
void wgpuAdapterGetFeatures(WGPUAdapter /*any*/, WGPUSupportedFeatures* features) {
  Capabilities::best().report(*features);
}
WGPUBool wgpuAdapterHasFeature(WGPUAdapter /*any*/, WGPUFeatureName feature) {
  return Capabilities::best().has(feature);
}

// Dawn's C++ header calls this for a struct of its own, which no adapter here fills in.
struct DawnSubgroupMatrixConfigs {
  WGPUChainedStruct chain;
  size_t count;
  const void* configs;
};
extern "C" WGPU_EXPORT void wgpuAdapterPropertiesSubgroupMatrixConfigsFreeMembers(
    DawnSubgroupMatrixConfigs /*empty*/) {}
