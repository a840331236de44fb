#include "runtime/cuda/fake_driver.h"

#include <array>
#include <cstddef>
#include <utility>

namespace {

constexpr int kRelaxed = 2;
constexpr int kNotSupported = 801;

int capture_mode = 0;
alignas(256) std::array<char, 256> memory;

int note(const std::string& call) {
  fake_driver()->calls += call + (capture_mode == kRelaxed ? " " : "! ");
  return 0;
}

}  // namespace

FakeDriver* fake_driver() {
  static FakeDriver driver;
  return &driver;
}

#pragma GCC visibility push(default)
extern "C" {
// NOLINTBEGIN(readability-identifier-naming)

#define SUCCEEDS(name) \
  int name() { return 0; }
SUCCEEDS(cuInit)
SUCCEEDS(cuGetErrorString)
SUCCEEDS(cuDeviceGet)
SUCCEEDS(cuDeviceGetName)
SUCCEEDS(cuDeviceTotalMem_v2)
SUCCEEDS(cuDevicePrimaryCtxRetain)
SUCCEEDS(cuCtxPushCurrent_v2)
SUCCEEDS(cuCtxPopCurrent_v2)
SUCCEEDS(cuMemsetD8Async)
SUCCEEDS(cuMemcpyAsync)
SUCCEEDS(cuMemcpyHtoDAsync_v2)
SUCCEEDS(cuMemcpyDtoHAsync_v2)
SUCCEEDS(cuMemPoolCreate)
SUCCEEDS(cuMemPoolSetAttribute)
SUCCEEDS(cuMemFreeAsync)
SUCCEEDS(cuStreamCreate)
SUCCEEDS(cuStreamSynchronize)
SUCCEEDS(cuStreamIsCapturing)
SUCCEEDS(cuModuleGetFunction)
SUCCEEDS(cuFuncSetAttribute)
SUCCEEDS(cuLaunchKernel)
SUCCEEDS(cuEventCreate)
SUCCEEDS(cuEventRecord)
SUCCEEDS(cuEventQuery)
SUCCEEDS(cuEventElapsedTime)
SUCCEEDS(cuTensorMapEncodeTiled)

/// NVRTC asks for it.
int cuGetExportTable() { return kNotSupported; }

int cuDriverGetVersion(int* version) { return *version = fake_driver()->version, 0; }

int cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  const FakeDriver& fake = *fake_driver();
  *value = attribute == 75    ? fake.capability / 10
           : attribute == 76  ? fake.capability % 10
           : attribute == 97  ? (fake.capability == 90 ? 227 : 99) << 10
           : attribute == 16  ? 132
           : attribute == 115 ? int{fake.has_memory_pools}
                              : 1;
  return 0;
}

int cuThreadExchangeStreamCaptureMode(int* mode) { return std::swap(*mode, capture_mode), 0; }

int cuMemAlloc_v2(void** address, size_t /*size*/) { return *address = memory.data(), note("allocate"); }
int cuMemAllocHost_v2(void** address, size_t /*size*/) { return *address = memory.data(), 0; }
int cuMemFree_v2(void* /*address*/) { return note("free"); }

int cuMemAllocFromPoolAsync(void** address) {
  *address = memory.data();
  return fake_driver()->has_memory_pools ? note("pool") : kNotSupported;
}

int cuModuleLoadDataEx(void** module, const char* image, unsigned count, const int* options, void** values) {
  constexpr int kOptimisationLevel = 7;
  const bool is_plain = count == 1 && options[0] == kOptimisationLevel && !values[0];
  *module = memory.data();
  return note(std::string(image[1] == 'E' ? "cubin" : "ptx") + (is_plain ? "-O0" : ""));
}

int cuModuleUnload(void* /*module*/) { return note("unload"); }

// NOLINTEND(readability-identifier-naming)
}
#pragma GCC visibility pop
