// wgpu-native's own header. Unlike webgpu.h, it does not mark its functions for export.
#pragma once

#include <webgpu.h>

#pragma GCC visibility push(default)
#include <wgpu.h>
#pragma GCC visibility pop
