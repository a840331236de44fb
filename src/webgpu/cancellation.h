// Invokes each kind of callback with the status that means that its instance was released.
#pragma once

#include "webgpu/object.h"

namespace lanework::webgpu {

inline WGPUStringView why_cancelled() { return view_of("the instance was released"); }

inline void call_back_as_cancelled(const WGPUBufferMapCallbackInfo& info) {
  call_back(info, WGPUMapAsyncStatus_CallbackCancelled, why_cancelled());
}
inline void call_back_as_cancelled(const WGPUCompilationInfoCallbackInfo& info) {
  call_back(info, WGPUCompilationInfoRequestStatus_CallbackCancelled, nullptr);
}
inline void call_back_as_cancelled(const WGPUCreateComputePipelineAsyncCallbackInfo& info) {
  call_back(info, WGPUCreatePipelineAsyncStatus_CallbackCancelled, nullptr, why_cancelled());
}
inline void call_back_as_cancelled(const WGPUCreateRenderPipelineAsyncCallbackInfo& info) {
  call_back(info, WGPUCreatePipelineAsyncStatus_CallbackCancelled, nullptr, why_cancelled());
}
inline void call_back_as_cancelled(const WGPUDeviceLostCallbackInfo& info) {
  WGPUDevice none = nullptr;
  call_back(info, &none, WGPUDeviceLostReason_CallbackCancelled, why_cancelled());
}
inline void call_back_as_cancelled(const WGPUPopErrorScopeCallbackInfo& info) {
  call_back(info, WGPUPopErrorScopeStatus_CallbackCancelled, WGPUErrorType_NoError, why_cancelled());
}
inline void call_back_as_cancelled(const WGPUQueueWorkDoneCallbackInfo& info) {
  call_back(info, WGPUQueueWorkDoneStatus_CallbackCancelled, why_cancelled());
}
inline void call_back_as_cancelled(const WGPURequestAdapterCallbackInfo& info) {
  call_back(info, WGPURequestAdapterStatus_CallbackCancelled, nullptr, why_cancelled());
}
inline void call_back_as_cancelled(const WGPURequestDeviceCallbackInfo& info) {
  call_back(info, WGPURequestDeviceStatus_CallbackCancelled, nullptr, why_cancelled());
}

}  // namespace lanework::webgpu
