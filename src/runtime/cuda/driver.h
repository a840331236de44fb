// The few functions of the CUDA driver that we call. They are declared here so that building needs no
// toolkit.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace lanework::cuda {

enum class Status : int { Success = 0, NoDevice = 100, NotReady = 600 };
enum class DeviceAttribute : int {
  Multiprocessors = 16,
  CacheBytes = 38,
  CapabilityMajor = 75,
  CapabilityMinor = 76,
  MostSharedBytes = 97,
  HasMemoryPools = 115
};
enum class FunctionAttribute : int { MaxDynamicSharedBytes = 8 };
enum class CaptureMode : int { Relaxed = 2 };
enum class JitOption : int { OptimisationLevel = 7 };
enum class MapElement : int { U32 = 2 };
enum class MapPromotion : int { To128Bytes = 2 };
enum class PoolAttribute : int { ReleaseThreshold = 4 };

using Pool = struct OpaquePool*;
using ContextHandle = struct OpaqueContext*;
using ModuleHandle = struct OpaqueModule*;
using Function = struct OpaqueFunction*;
using Event = struct OpaqueEvent*;

/// A driver stream handle. Each host thread has its own default stream, so threads never wait for each other.
enum class Stream : size_t { OfThisThread = 2 };

/// CUmemPoolProps, with the defaults for a pool of device memory that no other process shares.
struct PoolProperties {
  int allocation_type = 1;
  int handle_types = 0;
  int location_type = 1;
  int device = 0;
  std::array<void*, 9> unused{};
};

/// The driver's entry points. Its device addresses are 64-bit integers, which are declared as pointers here
/// since both are passed alike.
struct Driver {
  /// Loads and starts the driver, once. Throws an Unavailable error if it or a GPU is absent.
  static const Driver& get();

  /// Unless the status is Success, throws an Unavailable error: "CUDA could not <action>: <reason>".
  void check(Status status, std::string_view action) const;

  int version = 0;  ///< The newest CUDA version that the driver supports: 12040 for 12.4.

  Status (*init)(unsigned flags);
  Status (*get_version)(int* version);
  Status (*get_error_string)(Status status, const char** text);
  Status (*get_device)(int* device, int ordinal);
  Status (*get_device_name)(char* name, int capacity, int device);
  Status (*get_device_attribute)(int* value, DeviceAttribute attribute, int device);
  Status (*get_device_memory)(size_t* bytes, int device);
  Status (*retain_primary_context)(ContextHandle* context, int device);
  Status (*push_context)(ContextHandle context);
  Status (*pop_context)(ContextHandle* context);

  Status (*allocate)(void** address, size_t size);
  Status (*free)(void* address);
  Status (*allocate_on_host)(void** address, size_t size);
  Status (*fill)(void* address, unsigned char byte, size_t size, Stream stream);
  Status (*copy)(void* destination, const void* source, size_t size, Stream stream);
  Status (*copy_to_device)(void* destination, const void* source, size_t size, Stream stream);
  Status (*copy_to_host)(void* destination, const void* source, size_t size, Stream stream);
  Status (*create_pool)(Pool* pool, const PoolProperties* properties);
  Status (*set_pool_attribute)(Pool pool, PoolAttribute attribute, void* value);
  Status (*allocate_in_order)(void** address, size_t size, Pool pool, Stream stream);
  Status (*free_in_order)(void* address, Stream stream);

  Status (*create_stream)(Stream* stream, unsigned flags);
  Status (*synchronize)(Stream stream);
  Status (*get_capture_status)(Stream stream, int* status);
  Status (*exchange_capture_mode)(CaptureMode* mode);

  Status (*load_module)(ModuleHandle* module, const void* image, unsigned option_count, JitOption* options,
                        void** values);
  Status (*unload_module)(ModuleHandle module);
  Status (*get_function)(Function* function, ModuleHandle module, const char* name);
  Status (*set_function_attribute)(Function function, FunctionAttribute attribute, int value);
  Status (*encode_tensor_map)(void* map, MapElement element, uint32_t rank, void* base,
                              const uint64_t* extents, const uint64_t* strides, const uint32_t* box,
                              const uint32_t* steps, int interleave, int swizzle, MapPromotion promotion,
                              int fill);
  Status (*launch)(Function function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared_bytes, Stream stream,
                   void** parameters, void** extra);

  Status (*create_event)(Event* event, unsigned flags);
  Status (*record_event)(Event event, Stream stream);
  Status (*query_event)(Event event);
  Status (*elapsed_time)(float* milliseconds, Event start, Event end);
};

}  // namespace lanework::cuda
