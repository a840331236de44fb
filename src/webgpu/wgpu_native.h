// wgpu-native's own header. Unlike webgpu.h, it does not mark its functions for export.
#pragma once

#include <webgpu.h>

#pragma GCC visibility push(default)
#include <wgpu.h>
#pragma GCC visibility pop

namespace lanework::webgpu {

/// Whether the program was written for wgpu-native, as wgpu-py is. Such a one expects its device at once,
/// takes any loss of it as a fault, and never looks for a null buffer.
bool is_for_wgpu_native(const WGPUDeviceDescriptor& descriptor);

}  // namespace lanework::webgpu
