// wgpu-native's own header. Unlike webgpu.h, it does not mark its functions for export.
#pragma once

#include <webgpu.h>

#pragma GCC visibility push(default)
#include <wgpu.h>
#pragma GCC visibility pop

namespace lanework::webgpu {

/// Returns whether the application was written for wgpu-native, as wgpu-py is. Such applications expect
/// requestDevice to call back at once, treat any device loss as an error, and never check for a null buffer.
bool is_for_wgpu_native(const WGPUDeviceDescriptor& descriptor);

}  // namespace lanework::webgpu
