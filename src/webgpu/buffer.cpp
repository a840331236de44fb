#include "webgpu/buffer.h"

#include <array>
#include <bit>
#include <cstring>

#include "webgpu/memory.h"

namespace lanework::webgpu {
namespace {

/// Indexed by bit position.
constexpr std::array kUsageNames{"MAP_READ", "MAP_WRITE", "COPY_SRC", "COPY_DST", "INDEX",
                                 "VERTEX",   "UNIFORM",   "STORAGE",  "INDIRECT", "QUERY_RESOLVE"};

void validate(const Buffer& buffer, bool is_mapped) {
  const WGPUBufferUsage usage = buffer.usage;
  const auto has_only = [&](WGPUBufferUsage allowed) { return (usage & ~allowed) == 0; };
  require(usage != 0, "{} has no usage", buffer);
  require(usage >> kUsageNames.size() == 0, "the usage of {} is {:#x}, which has unknown bits", buffer,
          usage);
  require(!(usage & WGPUBufferUsage_MapRead) || has_only(WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst),
          "{} has the usage MAP_READ, which goes with none but COPY_DST", buffer);
  require(!(usage & WGPUBufferUsage_MapWrite) || has_only(WGPUBufferUsage_MapWrite | WGPUBufferUsage_CopySrc),
          "{} has the usage MAP_WRITE, which goes with none but COPY_SRC", buffer);
  require(buffer.size <= buffer.device->limits().maxBufferSize, "{} has {} bytes, but maxBufferSize is {}",
          buffer, buffer.size, buffer.device->limits().maxBufferSize);
  if (is_mapped) require_multiple("the size of a buffer that is mapped at creation", buffer.size, 4);
}

void allocate(Buffer& buffer) {
  buffer.is_on_host = buffer.device->backend().is_on_host() ||
                      buffer.usage & (WGPUBufferUsage_MapRead | WGPUBufferUsage_MapWrite);
  buffer.memory = allocate_for(buffer, buffer.size, buffer.is_on_host);
  buffer.address = static_cast<std::byte*>(buffer.memory->address());
}

std::shared_ptr<runtime::Memory> try_staging(uint64_t size) try {
  return runtime::allocate_on_host(size);
} catch (const std::bad_alloc&) {
  return nullptr;
}

void start_mapping(Buffer& buffer, WGPUMapMode mode, uint64_t offset, uint64_t size,
                   const std::shared_ptr<const WGPUFuture>& request) {
  buffer.device->usable(&buffer).require_available();
  require(mode == WGPUMapMode_Read || mode == WGPUMapMode_Write,
          "the mode is {:#x}, but must be READ or WRITE", mode);
  buffer.require_usage(mode == WGPUMapMode_Read ? WGPUBufferUsage_MapRead : WGPUBufferUsage_MapWrite);
  require_multiple("the offset", offset, 8);
  require_multiple("the size", size, 4);
  buffer.require_range(offset, size);
  buffer.device->fulfil_in_order(*request);
  buffer.mapping = {WGPUBufferMapState_Pending, mode, offset, size, request};
}

/// Completes a mapping request. Returns false if it was cancelled or the device is lost.
bool finish_mapping(Buffer& buffer, const std::shared_ptr<const WGPUFuture>& request) {
  const Device::Lock lock(*buffer.device);
  if (buffer.mapping.request != request) return false;
  buffer.mapping.state = buffer.device->is_lost() ? WGPUBufferMapState_Unmapped : WGPUBufferMapState_Mapped;
  return buffer.mapping.state == WGPUBufferMapState_Mapped;
}

void unmap(Buffer& buffer) {
  Device& device = *buffer.device;
  const Buffer::Mapping old = std::exchange(buffer.mapping, {});
  if (old.state == WGPUBufferMapState_Pending)
    device.after_unlocking([&device, request = *old.request] { device.instance().fulfil(request); });
  if (!old.staging || !buffer.memory) return;
  device.enqueue([memory = buffer.memory, old] {
    memory->write(0, {static_cast<const std::byte*>(old.staging->address()), old.size});
  });
}

std::byte* mapped_range(Buffer& buffer, uint64_t offset, uint64_t size, bool is_to_be_written = false) {
  const Device::Lock lock(*buffer.device);
  const Buffer::Mapping& mapping = buffer.mapping;
  const uint64_t end = mapping.offset + mapping.size;
  if (mapping.state != WGPUBufferMapState_Mapped || offset < mapping.offset || offset > end) return nullptr;
  if (buffer.length_from(offset, size) > end - offset) return nullptr;
  if (is_to_be_written && mapping.mode != WGPUMapMode_Write) return nullptr;
  return (mapping.staging ? static_cast<std::byte*>(mapping.staging->address()) : buffer.address) + offset;
}

}  // namespace

void Buffer::require_usage(WGPUBufferUsage wanted) const {
  require(usage & wanted, "{} lacks the usage {}", *this, kUsageNames[std::countr_zero(wanted)]);
}

void Buffer::require_range(uint64_t offset, uint64_t length) const {
  require(offset <= size && length <= size - offset,
          "{} bytes from offset {} pass the end of {}, which has {}", length, offset, *this, size);
}

void Buffer::require_available() const {
  require(memory != nullptr, "{} has been destroyed", *this);
  require(mapping.state != WGPUBufferMapState_Mapped, "{} is mapped", *this);
  require(mapping.state != WGPUBufferMapState_Pending, "{} is waiting to be mapped", *this);
}

uint64_t Buffer::length_from(uint64_t offset, uint64_t length) const {
  return length != WGPU_WHOLE_SIZE ? length : size - std::min(offset, size);
}

}  // namespace lanework::webgpu

using namespace lanework::webgpu;

WGPUBuffer wgpuDeviceCreateBuffer(WGPUDevice device, const WGPUBufferDescriptor* descriptor) {
  const bool is_mapped = descriptor->mappedAtCreation;
  // If the mapping cannot be allocated, only the null result reports that, and no validation error is raised.
  const bool is_oversized = descriptor->size > of(device)->limits().maxBufferSize;
  if (is_mapped && is_oversized && !of(device)->acts_as_wgpu_native && !try_staging(descriptor->size))
    return nullptr;
  Buffer* made = of(device)->create<Buffer>("createBuffer", label_of(descriptor), [&](Buffer& buffer) {
    buffer.size = descriptor->size;
    buffer.usage = descriptor->usage;
    validate(buffer, is_mapped);
    allocate(buffer);
  });
  if (!is_mapped) return made;
  // Even an invalid buffer is mapped, since the application may not have seen the error yet.
  made->mapping = {WGPUBufferMapState_Mapped, WGPUMapMode_Write, 0, made->size};
  if (made->memory && made->is_on_host) return made;
  made->mapping.staging = try_staging(made->size);
  if (made->mapping.staging) return made;
  if (made->is_valid && of(device)->acts_as_wgpu_native)
    of(device)->attempt("createBuffer", [] { throw std::bad_alloc(); });
  made->release();
  return nullptr;
}

WGPUFuture wgpuBufferMapAsync(WGPUBuffer handle, WGPUMapMode mode, size_t offset, size_t size,
                              WGPUBufferMapCallbackInfo info) {
  const Ref<Buffer> buffer = of(handle);
  Device& device = *buffer->device;
  const auto request = std::make_shared<WGPUFuture>();
  const auto fault = std::make_shared<std::string>();
  const auto finish = [=] {
    if (!fault->empty()) return call_back(info, WGPUMapAsyncStatus_Error, view_of(*fault));
    if (finish_mapping(*buffer, request)) return call_back(info, WGPUMapAsyncStatus_Success, view_of(""));
    call_back(info, WGPUMapAsyncStatus_Aborted,
              view_of(buffer->device->is_lost() ? "mapAsync: the device is lost"
                                                : "mapAsync: the buffer was unmapped or destroyed first"));
  };
  *request = device.instance().promise(info, finish, [=] {
    const Device::Lock lock(*buffer->device);
    if (buffer->mapping.request == request) buffer->mapping = {};
  });
  device.attempt("mapAsync", [&] {
    try {
      start_mapping(*buffer, mode, offset, buffer->length_from(offset, size), request);
    } catch (...) {
      if (!device.is_lost()) *fault = "mapAsync: " + current_refusal().message;
      device.after_unlocking([&] { device.instance().fulfil(*request); });
      throw;
    }
  });
  return *request;
}

void wgpuBufferUnmap(WGPUBuffer buffer) {
  of(buffer)->device->attempt("unmap", [&] { unmap(*of(buffer)); });
}

void wgpuBufferDestroy(WGPUBuffer buffer) {
  of(buffer)->device->attempt("destroy", [&] {
    of(buffer)->memory = nullptr;
    unmap(*of(buffer));
  });
}

// This also accepts a read-only mapping, because applications written for wgpu-native call it to read.
void* wgpuBufferGetMappedRange(WGPUBuffer buffer, size_t offset, size_t size) {
  return mapped_range(*of(buffer), offset, size);
}
const void* wgpuBufferGetConstMappedRange(WGPUBuffer buffer, size_t offset, size_t size) {
  return mapped_range(*of(buffer), offset, size);
}

WGPUStatus wgpuBufferReadMappedRange(WGPUBuffer buffer, size_t offset, void* data, size_t size) {
  const std::byte* range = size == WGPU_WHOLE_MAP_SIZE ? nullptr : mapped_range(*of(buffer), offset, size);
  if (range && size != 0) std::memcpy(data, range, size);
  return range ? WGPUStatus_Success : WGPUStatus_Error;
}
WGPUStatus wgpuBufferWriteMappedRange(WGPUBuffer buffer, size_t offset, const void* data, size_t size) {
  std::byte* range = size == WGPU_WHOLE_MAP_SIZE ? nullptr : mapped_range(*of(buffer), offset, size, true);
  if (range && size != 0) std::memcpy(range, data, size);
  return range ? WGPUStatus_Success : WGPUStatus_Error;
}

WGPUBufferMapState wgpuBufferGetMapState(WGPUBuffer buffer) {
  const Device::Lock lock(*of(buffer)->device);
  return of(buffer)->mapping.state;
}
uint64_t wgpuBufferGetSize(WGPUBuffer buffer) { return of(buffer)->size; }
WGPUBufferUsage wgpuBufferGetUsage(WGPUBuffer buffer) { return of(buffer)->usage; }
