#include "runtime/cuda/driver.h"

#include <fmt/format.h>

#include "base/error.h"
#include "runtime/cuda/shared_library.h"

namespace lanework::cuda {
namespace {

constexpr int kOldestVersion = 12000;

void bind_functions(Driver& driver, const SharedLibrary& library) {
  library.bind(driver.init, "cuInit");
  library.bind(driver.get_version, "cuDriverGetVersion");
  library.bind(driver.get_error_string, "cuGetErrorString");
  library.bind(driver.get_device, "cuDeviceGet");
  library.bind(driver.get_device_name, "cuDeviceGetName");
  library.bind(driver.get_device_attribute, "cuDeviceGetAttribute");
  library.bind(driver.get_device_memory, "cuDeviceTotalMem_v2");
  library.bind(driver.retain_primary_context, "cuDevicePrimaryCtxRetain");
  library.bind(driver.push_context, "cuCtxPushCurrent_v2");
  library.bind(driver.pop_context, "cuCtxPopCurrent_v2");
  library.bind(driver.allocate, "cuMemAlloc_v2");
  library.bind(driver.free, "cuMemFree_v2");
  library.bind(driver.allocate_on_host, "cuMemAllocHost_v2");
  library.bind(driver.fill, "cuMemsetD8Async");
  library.bind(driver.copy, "cuMemcpyAsync");
  library.bind(driver.copy_to_device, "cuMemcpyHtoDAsync_v2");
  library.bind(driver.copy_to_host, "cuMemcpyDtoHAsync_v2");
  library.bind(driver.create_pool, "cuMemPoolCreate");
  library.bind(driver.set_pool_attribute, "cuMemPoolSetAttribute");
  library.bind(driver.allocate_in_order, "cuMemAllocFromPoolAsync");
  library.bind(driver.free_in_order, "cuMemFreeAsync");
  library.bind(driver.create_stream, "cuStreamCreate");
  library.bind(driver.synchronize, "cuStreamSynchronize");
  library.bind(driver.get_capture_status, "cuStreamIsCapturing");
  library.bind(driver.exchange_capture_mode, "cuThreadExchangeStreamCaptureMode");
  library.bind(driver.load_module, "cuModuleLoadDataEx");
  library.bind(driver.unload_module, "cuModuleUnload");
  library.bind(driver.get_function, "cuModuleGetFunction");
  library.bind(driver.set_function_attribute, "cuFuncSetAttribute");
  library.bind(driver.encode_tensor_map, "cuTensorMapEncodeTiled");
  library.bind(driver.launch, "cuLaunchKernel");
  library.bind(driver.create_event, "cuEventCreate");
  library.bind(driver.record_event, "cuEventRecord");
  library.bind(driver.query_event, "cuEventQuery");
  library.bind(driver.elapsed_time, "cuEventElapsedTime");
}

Driver start() {
  const SharedLibrary library("libcuda.so.1");
  if (!library.loaded()) {
    throw Error(Error::Kind::Unavailable, fmt::format("no NVIDIA driver was found ({})", library.failure()));
  }
  Driver driver{};
  bind_functions(driver, library);

  const Status status = driver.init(0);
  if (status == Status::NoDevice) throw Error(Error::Kind::Unavailable, "the NVIDIA driver sees no GPU");
  driver.check(status, "start");
  driver.check(driver.get_version(&driver.version), "tell its version");
  if (driver.version < kOldestVersion) {
    throw Error(Error::Kind::Unavailable,
                fmt::format("the NVIDIA driver runs CUDA {}, but {} or later is needed",
                            driver.version / 1000, kOldestVersion / 1000));
  }
  return driver;
}

}  // namespace

const Driver& Driver::get() {
  static const Driver kDriver = start();
  return kDriver;
}

void Driver::check(Status status, std::string_view action) const {
  if (status == Status::Success) return;
  const char* reason = nullptr;
  get_error_string(status, &reason);
  throw Error(Error::Kind::Unavailable,
              fmt::format("CUDA could not {}: {} (error {})", action, reason ? reason : "no reason given",
                          static_cast<int>(status)));
}

}  // namespace lanework::cuda
