// Every call for rendering or surfaces. Each gives a validation error that names it.
#include "webgpu/graphics.h"

#include <cctype>

#include "webgpu/encoder.h"
#include "webgpu/layout.h"
#include "webgpu/wgpu_native.h"

namespace lanework::webgpu {
namespace {

constexpr const char* kReason = "lanework has WebGPU's compute half only, and does not render";

/// Converts a method's name to JavaScript's spelling.
std::string method(std::string name) {
  name[0] = static_cast<char>(std::tolower(name[0]));
  return name;
}

void refuse(Device& device, std::string_view call) {
  device.attempt(call, [] { throw Refusal{kReason}; });
}

/// Also invalidates the encoder, so that its other commands do not run without this one.
void refuse(CommandEncoder& encoder, std::string_view call) {
  encoder.device->attempt(call, [&] {
    encoder.invalidate(call, kReason);
    throw Refusal{kReason};
  });
}

template <typename Object>
Object* invalid(Device& device, std::string_view call, std::string_view label) {
  refuse(device, call);
  return new Object(device, label);
}

}  // namespace
}  // namespace lanework::webgpu

using namespace lanework::webgpu;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define REFUSE_TO_CREATE(Name)                                                                     \
  WGPU##Name wgpuDeviceCreate##Name(WGPUDevice device, const WGPU##Name##Descriptor* descriptor) { \
    return invalid<Name>(*of(device), "create" #Name, label_of(descriptor));                       \
  }
#define REFUSE(Owner, Name, ...)                                         \
  void wgpu##Owner##Name(WGPU##Owner owner __VA_OPT__(, ) __VA_ARGS__) { \
    refuse(*of(owner)->device, method(#Name));                           \
  }
#define NOTHING(Result, name, ...) \
  Result name(__VA_ARGS__) { return Result(); }
// NOLINTEND(bugprone-macro-parentheses)

REFUSE_TO_CREATE(RenderBundleEncoder)
REFUSE_TO_CREATE(RenderPipeline)

WGPUFuture wgpuDeviceCreateRenderPipelineAsync(WGPUDevice device, const WGPURenderPipelineDescriptor* /*any*/,
                                               WGPUCreateRenderPipelineAsyncCallbackInfo info) {
  return of(device)->instance().fulfilled(info, [=] {
    call_back(info, WGPUCreatePipelineAsyncStatus_ValidationError, nullptr,
              view_of(fmt::format("createRenderPipelineAsync: {}", kReason)));
  });
}

WGPUBindGroupLayout wgpuRenderPipelineGetBindGroupLayout(WGPURenderPipeline pipeline, uint32_t /*index*/) {
  return invalid<BindGroupLayout>(*of(pipeline)->device, "getBindGroupLayout", {});
}

WGPURenderBundle wgpuRenderBundleEncoderFinish(WGPURenderBundleEncoder encoder,
                                               const WGPURenderBundleDescriptor* descriptor) {
  return invalid<RenderBundle>(*of(encoder)->device, "finish", label_of(descriptor));
}

WGPURenderPassEncoder wgpuCommandEncoderBeginRenderPass(WGPUCommandEncoder encoder,
                                                        const WGPURenderPassDescriptor* descriptor) {
  refuse(*of(encoder), "beginRenderPass");
  return new RenderPassEncoder(*of(encoder)->device, label_of(descriptor));
}

REFUSE(RenderBundleEncoder, Draw, uint32_t, uint32_t, uint32_t, uint32_t)
REFUSE(RenderBundleEncoder, DrawIndexed, uint32_t, uint32_t, uint32_t, int32_t, uint32_t)
REFUSE(RenderBundleEncoder, DrawIndexedIndirect, WGPUBuffer, uint64_t)
REFUSE(RenderBundleEncoder, DrawIndirect, WGPUBuffer, uint64_t)
REFUSE(RenderBundleEncoder, InsertDebugMarker, WGPUStringView)
REFUSE(RenderBundleEncoder, PopDebugGroup)
REFUSE(RenderBundleEncoder, PushDebugGroup, WGPUStringView)
REFUSE(RenderBundleEncoder, SetBindGroup, uint32_t, WGPUBindGroup, size_t, const uint32_t*)
REFUSE(RenderBundleEncoder, SetImmediates, uint32_t, const void*, size_t)
REFUSE(RenderBundleEncoder, SetIndexBuffer, WGPUBuffer, WGPUIndexFormat, uint64_t, uint64_t)
REFUSE(RenderBundleEncoder, SetPipeline, WGPURenderPipeline)
REFUSE(RenderBundleEncoder, SetVertexBuffer, uint32_t, WGPUBuffer, uint64_t, uint64_t)
REFUSE(RenderPassEncoder, BeginOcclusionQuery, uint32_t)
REFUSE(RenderPassEncoder, Draw, uint32_t, uint32_t, uint32_t, uint32_t)
REFUSE(RenderPassEncoder, DrawIndexed, uint32_t, uint32_t, uint32_t, int32_t, uint32_t)
REFUSE(RenderPassEncoder, DrawIndexedIndirect, WGPUBuffer, uint64_t)
REFUSE(RenderPassEncoder, DrawIndirect, WGPUBuffer, uint64_t)
REFUSE(RenderPassEncoder, End)
REFUSE(RenderPassEncoder, EndOcclusionQuery)
REFUSE(RenderPassEncoder, ExecuteBundles, size_t, const WGPURenderBundle*)
REFUSE(RenderPassEncoder, InsertDebugMarker, WGPUStringView)
REFUSE(RenderPassEncoder, PopDebugGroup)
REFUSE(RenderPassEncoder, PushDebugGroup, WGPUStringView)
REFUSE(RenderPassEncoder, SetBindGroup, uint32_t, WGPUBindGroup, size_t, const uint32_t*)
REFUSE(RenderPassEncoder, SetBlendConstant, const WGPUColor*)
REFUSE(RenderPassEncoder, SetImmediates, uint32_t, const void*, size_t)
REFUSE(RenderPassEncoder, SetIndexBuffer, WGPUBuffer, WGPUIndexFormat, uint64_t, uint64_t)
REFUSE(RenderPassEncoder, SetPipeline, WGPURenderPipeline)
REFUSE(RenderPassEncoder, SetScissorRect, uint32_t, uint32_t, uint32_t, uint32_t)
REFUSE(RenderPassEncoder, SetStencilReference, uint32_t)
REFUSE(RenderPassEncoder, SetVertexBuffer, uint32_t, WGPUBuffer, uint64_t, uint64_t)
REFUSE(RenderPassEncoder, SetViewport, float, float, float, float, float, float)
REFUSE(RenderPassEncoder, MultiDrawIndirect, WGPUBuffer, uint64_t, uint32_t)
REFUSE(RenderPassEncoder, MultiDrawIndexedIndirect, WGPUBuffer, uint64_t, uint32_t)
REFUSE(RenderPassEncoder, MultiDrawIndirectCount, WGPUBuffer, uint64_t, WGPUBuffer, uint64_t, uint32_t)
REFUSE(RenderPassEncoder, MultiDrawIndexedIndirectCount, WGPUBuffer, uint64_t, WGPUBuffer, uint64_t, uint32_t)
REFUSE(RenderPassEncoder, BeginPipelineStatisticsQuery, WGPUQuerySet, uint32_t)
REFUSE(RenderPassEncoder, EndPipelineStatisticsQuery)
REFUSE(RenderPassEncoder, WriteTimestamp, WGPUQuerySet, uint32_t)

// A surface has no device to raise an error on.
WGPUSurface wgpuInstanceCreateSurface(WGPUInstance /*any*/, const WGPUSurfaceDescriptor* /*any*/) {
  fmt::print(stderr, "lanework: createSurface: {}\n", kReason);
  return nullptr;
}
void wgpuSurfaceConfigure(WGPUSurface /*none*/, const WGPUSurfaceConfiguration* configuration) {
  refuse(*of(configuration->device), "configure");
}
WGPUStatus wgpuSurfaceGetCapabilities(WGPUSurface, WGPUAdapter, WGPUSurfaceCapabilities*) {
  return WGPUStatus_Error;
}
WGPUStatus wgpuSurfacePresent(WGPUSurface /*none*/) { return WGPUStatus_Error; }
void wgpuSurfaceGetCurrentTexture(WGPUSurface /*none*/, WGPUSurfaceTexture* texture) {
  *texture = {.status = WGPUSurfaceGetCurrentTextureStatus_Error};
}
NOTHING(void, wgpuSurfaceUnconfigure, WGPUSurface)
NOTHING(void, wgpuSurfaceSetLabel, WGPUSurface, WGPUStringView)
NOTHING(void, wgpuSurfaceAddRef, WGPUSurface)
NOTHING(void, wgpuSurfaceRelease, WGPUSurface)
NOTHING(void, wgpuSurfaceCapabilitiesFreeMembers, WGPUSurfaceCapabilities)
