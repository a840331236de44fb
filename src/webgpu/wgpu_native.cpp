// The functions of wgpu-native's own header. wgpu-py looks them all up as it starts.
#include "webgpu/wgpu_native.h"

#include "webgpu/encoder.h"

using namespace lanework::webgpu;

namespace {

template <typename Encoder>
void refuse(Encoder encoder, std::string_view call, std::string_view feature) {
  encode(*of(encoder), call, [&] { require(false, "lanework lacks the feature '{}'", feature); });
}

}  // namespace

bool lanework::webgpu::is_for_wgpu_native(const WGPUDeviceDescriptor& descriptor) {
  return find_chained<WGPUDeviceExtras>(descriptor.nextInChain, WGPUSType_DeviceExtras) != nullptr;
}

/// Returns the version of wgpu-native whose interface this implements: 29.0.1.1.
uint32_t wgpuGetVersion() { return 0x1D000101; }

WGPUBool wgpuDevicePoll(WGPUDevice handle, WGPUBool wait, const WGPUSubmissionIndex* /*any*/) {
  const Ref<Device> device = of(handle);
  if (wait) device->queue->wait_for_posted();
  const bool is_idle = device->queue->is_idle();
  device->instance().process_events();
  return is_idle;
}

size_t wgpuInstanceEnumerateAdapters(WGPUInstance instance,
                                     const WGPUInstanceEnumerateAdapterOptions* /*any*/,
                                     WGPUAdapter* adapters) try {
  const auto adapter = Ref<Adapter>::make(*of(instance), false);
  if (adapters) adapters[0] = adapter.share();
  return 1;
} catch (const std::exception& error) {
  if (!adapters) fmt::print(stderr, "lanework: {}\n", error.what());
  return 0;
}

/// Polling waits for all work, so every submission can have the same index.
WGPUSubmissionIndex wgpuQueueSubmitForIndex(WGPUQueue queue, size_t count,
                                            const WGPUCommandBuffer* commands) {
  wgpuQueueSubmit(queue, count, commands);
  return 0;
}

/// The run-time checks stay on, whatever the caller asks for.
WGPUShaderModule wgpuDeviceCreateShaderModuleTrusted(WGPUDevice device,
                                                     const WGPUShaderModuleDescriptor* descriptor,
                                                     WGPUShaderRuntimeChecks /*wanted*/) {
  return wgpuDeviceCreateShaderModule(device, descriptor);
}

/// SPIR-V is unsupported, so this fails like any other module without WGSL source.
WGPUShaderModule wgpuDeviceCreateShaderModuleSpirV(WGPUDevice device,
                                                   const WGPUShaderModuleDescriptorSpirV* descriptor) {
  const WGPUShaderModuleDescriptor without_source{.label = descriptor->label};
  return wgpuDeviceCreateShaderModule(device, &without_source);
}

/// Timestamps are in nanoseconds.
float wgpuQueueGetTimestampPeriod(WGPUQueue /*any*/) { return 1; }

// lanework keeps no log and no registry of objects.
void wgpuSetLogCallback(WGPULogCallback /*callback*/, void* /*data*/) {}
void wgpuSetLogLevel(WGPULogLevel /*level*/) {}
void wgpuGenerateReport(WGPUInstance /*any*/, WGPUGlobalReport* report) { *report = {}; }

// lanework has no graphics debugger and no Metal objects.
WGPUBool wgpuDeviceStartGraphicsDebuggerCapture(WGPUDevice /*any*/) { return WGPU_FALSE; }
void wgpuDeviceStopGraphicsDebuggerCapture(WGPUDevice /*any*/) {}
void* wgpuDeviceGetNativeMetalDevice(WGPUDevice /*any*/) { return nullptr; }
void* wgpuQueueGetNativeMetalCommandQueue(WGPUQueue /*any*/) { return nullptr; }
void* wgpuTextureGetNativeMetalTexture(WGPUTexture /*any*/) { return nullptr; }

void wgpuCommandEncoderClearTexture(WGPUCommandEncoder encoder, WGPUTexture,
                                    const WGPUImageSubresourceRange*) {
  refuse(encoder, "clearTexture", "clear-texture");
}
void wgpuComputePassEncoderBeginPipelineStatisticsQuery(WGPUComputePassEncoder pass, WGPUQuerySet, uint32_t) {
  refuse(pass, "beginPipelineStatisticsQuery", "pipeline-statistics-query");
}
void wgpuComputePassEncoderEndPipelineStatisticsQuery(WGPUComputePassEncoder pass) {
  refuse(pass, "endPipelineStatisticsQuery", "pipeline-statistics-query");
}
void wgpuComputePassEncoderWriteTimestamp(WGPUComputePassEncoder pass, WGPUQuerySet, uint32_t) {
  refuse(pass, "writeTimestamp", "timestamp-query-inside-passes");
}
