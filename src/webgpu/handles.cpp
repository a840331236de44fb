// AddRef, Release and SetLabel for every kind of handle.
#include <dlfcn.h>

#include "webgpu/encoder.h"
#include "webgpu/graphics.h"
#include "webgpu/shader.h"

using namespace lanework::webgpu;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define COUNTED(Name)                                                  \
  void wgpu##Name##AddRef(WGPU##Name handle) { of(handle)->retain(); } \
  void wgpu##Name##Release(WGPU##Name handle) { of(handle)->release(); }
#define CHILD(Name)                                                    \
  COUNTED(Name)                                                        \
  void wgpu##Name##SetLabel(WGPU##Name handle, WGPUStringView label) { \
    const Device::Lock lock(*of(handle)->device);                      \
    of(handle)->label = text_of(label);                                \
  }
// NOLINTEND(bugprone-macro-parentheses)

COUNTED(Adapter)
LANEWORK_WEBGPU_COMPUTE_CHILDREN(CHILD)
LANEWORK_WEBGPU_GRAPHICS_CHILDREN(CHILD)

void wgpuInstanceAddRef(WGPUInstance instance) { of(instance)->add_handle(); }
void wgpuInstanceRelease(WGPUInstance instance) { of(instance)->drop_handle(); }
void wgpuDeviceAddRef(WGPUDevice device) { of(device)->add_handle(); }
void wgpuDeviceRelease(WGPUDevice device) { of(device)->drop_handle(); }
void wgpuQueueAddRef(WGPUQueue queue) { static_cast<Device*>(queue)->retain(); }
void wgpuQueueRelease(WGPUQueue queue) { static_cast<Device*>(queue)->release(); }

// Labels are used only in messages, and no message names a device or a queue.
void wgpuDeviceSetLabel(WGPUDevice /*device*/, WGPUStringView /*label*/) {}
void wgpuQueueSetLabel(WGPUQueue /*queue*/, WGPUStringView /*label*/) {}

WGPUProc wgpuGetProcAddress(WGPUStringView wanted) {
  const std::string name(text_of(wanted));
  Dl_info own;
  if (!name.starts_with("wgpu") || dladdr(reinterpret_cast<void*>(&current_refusal), &own) == 0)
    return nullptr;
  void* library = dlopen(own.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  if (!library) return nullptr;
  void* found = dlsym(library, name.c_str());
  dlclose(library);
  return reinterpret_cast<WGPUProc>(found);
}
