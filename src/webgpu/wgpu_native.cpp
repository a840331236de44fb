// The functions of wgpu-native's own header that wgpu-py calls.
#include <wgpu.h>

#include "webgpu/encoder.h"

using namespace lanework::webgpu;

namespace {

void refuse(WGPUComputePassEncoder pass, std::string_view call, std::string_view feature) {
  encode(*of(pass), call, [&] { require(false, "lanework lacks the feature '{}'", feature); });
}

}  // namespace

/// That of the wgpu-native whose interface this is: 29.0.1.1.
uint32_t wgpuGetVersion() { return 0x1D000101; }

WGPUBool wgpuDevicePoll(WGPUDevice handle, WGPUBool wait, const WGPUSubmissionIndex* /*any*/) {
  const Ref<Device> device = of(handle);
  if (wait) device->queue->wait_until_idle();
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

/// Timestamps are in nanoseconds.
float wgpuQueueGetTimestampPeriod(WGPUQueue /*any*/) { return 1; }

// lanework keeps no log and no registry of objects.
void wgpuSetLogCallback(WGPULogCallback /*callback*/, void* /*data*/) {}
void wgpuSetLogLevel(WGPULogLevel /*level*/) {}
void wgpuGenerateReport(WGPUInstance /*any*/, WGPUGlobalReport* report) { *report = {}; }

void wgpuComputePassEncoderBeginPipelineStatisticsQuery(WGPUComputePassEncoder pass, WGPUQuerySet, uint32_t) {
  refuse(pass, "beginPipelineStatisticsQuery", "pipeline-statistics-query");
}
void wgpuComputePassEncoderEndPipelineStatisticsQuery(WGPUComputePassEncoder pass) {
  refuse(pass, "endPipelineStatisticsQuery", "pipeline-statistics-query");
}
void wgpuComputePassEncoderWriteTimestamp(WGPUComputePassEncoder pass, WGPUQuerySet, uint32_t) {
  refuse(pass, "writeTimestamp", "timestamp-query-inside-passes");
}
