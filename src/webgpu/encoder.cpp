// Command encoders, and query sets.
#include "webgpu/encoder.h"

namespace lanework::webgpu {

Buffer& CommandEncoder::use(WGPUBuffer buffer, WGPUBufferUsage usage) {
  device->usable(of(buffer)).require_usage(usage);
  return *recording.buffers.emplace_back(of(buffer));
}

Texture& CommandEncoder::use(WGPUTexture texture, WGPUTextureUsage usage) {
  device->usable(of(texture)).require_usage(usage);
  return *recording.textures.emplace_back(of(texture));
}

QuerySet& CommandEncoder::use(WGPUQuerySet set) {
  return *recording.query_sets.emplace_back(&device->usable(of(set)));
}

void CommandEncoder::add_timestamp(WGPUQuerySet handle, uint32_t index, command::Timestamp::Place place) {
  QuerySet& set = use(handle);
  require(set.type == WGPUQueryType_Timestamp, "{} is not for timestamps", set);
  const bool is_left_out =
      index == WGPU_QUERY_SET_INDEX_UNDEFINED && place != command::Timestamp::Place::Alone;
  require(is_left_out || index < set.count, "{} has {} queries, so none at index {}", set, set.count, index);
  recording.commands.emplace_back(command::Timestamp{&set, index, place});
}

namespace {

Range words_of(Buffer& buffer, uint64_t offset, uint64_t size) {
  require_multiple("the offset", offset, 4);
  require_multiple("the size", size, 4);
  buffer.require_range(offset, size);
  return {&buffer, offset, size};
}

}  // namespace
}  // namespace lanework::webgpu

using namespace lanework::webgpu;

WGPUCommandEncoder wgpuDeviceCreateCommandEncoder(WGPUDevice device,
                                                  const WGPUCommandEncoderDescriptor* descriptor) {
  return of(device)->create<CommandEncoder>("createCommandEncoder", label_of(descriptor),
                                            [](CommandEncoder&) {});
}

void wgpuCommandEncoderCopyBufferToBuffer(WGPUCommandEncoder handle, WGPUBuffer source,
                                          uint64_t source_offset, WGPUBuffer destination,
                                          uint64_t destination_offset, uint64_t size) {
  CommandEncoder& encoder = *of(handle);
  encode(encoder, "copyBufferToBuffer", [&] {
    Buffer& from = encoder.use(source, WGPUBufferUsage_CopySrc);
    Buffer& to = encoder.use(destination, WGPUBufferUsage_CopyDst);
    require(&from != &to, "{} is both the source and the destination", from);
    const uint64_t length = from.length_from(source_offset, size);
    encoder.recording.commands.emplace_back(
        command::Copy{words_of(from, source_offset, length), words_of(to, destination_offset, length)});
  });
}

void wgpuCommandEncoderClearBuffer(WGPUCommandEncoder handle, WGPUBuffer cleared, uint64_t offset,
                                   uint64_t size) {
  CommandEncoder& encoder = *of(handle);
  encode(encoder, "clearBuffer", [&] {
    Buffer& buffer = encoder.use(cleared, WGPUBufferUsage_CopyDst);
    encoder.recording.commands.emplace_back(
        command::Clear{words_of(buffer, offset, buffer.length_from(offset, size))});
  });
}

void wgpuCommandEncoderWriteTimestamp(WGPUCommandEncoder encoder, WGPUQuerySet set, uint32_t index) {
  encode(*of(encoder), "writeTimestamp",
         [&] { of(encoder)->add_timestamp(set, index, command::Timestamp::Place::Alone); });
}

void wgpuCommandEncoderResolveQuerySet(WGPUCommandEncoder handle, WGPUQuerySet resolved, uint32_t first,
                                       uint32_t count, WGPUBuffer destination, uint64_t offset) {
  CommandEncoder& encoder = *of(handle);
  encode(encoder, "resolveQuerySet", [&] {
    QuerySet& set = encoder.use(resolved);
    Buffer& buffer = encoder.use(destination, WGPUBufferUsage_QueryResolve);
    require(first < set.count && count <= set.count - first,
            "{} queries from index {} pass the end of {}, which has {}", count, first, set, set.count);
    require_multiple("the offset", offset, 256);
    encoder.recording.commands.emplace_back(
        command::Resolve{&set, first, words_of(buffer, offset, count * sizeof(uint64_t))});
  });
}

void wgpuCommandEncoderPushDebugGroup(WGPUCommandEncoder encoder, WGPUStringView /*label*/) {
  encode(*of(encoder), "pushDebugGroup", [&] { ++of(encoder)->debug_groups; });
}
void wgpuCommandEncoderPopDebugGroup(WGPUCommandEncoder encoder) { pop_debug_group(*of(encoder)); }
void wgpuCommandEncoderInsertDebugMarker(WGPUCommandEncoder encoder, WGPUStringView /*label*/) {
  encode(*of(encoder), "insertDebugMarker", [] {});
}

WGPUCommandBuffer wgpuCommandEncoderFinish(WGPUCommandEncoder handle,
                                           const WGPUCommandBufferDescriptor* descriptor) {
  CommandEncoder& encoder = *of(handle);
  return encoder.device->create<CommandBuffer>("finish", label_of(descriptor), [&](CommandBuffer& buffer) {
    const Encoding::State state = std::exchange(encoder.state, Encoding::State::Ended);
    Recording recording = std::exchange(encoder.recording, {});
    require(state != Encoding::State::Ended, "{} has ended", encoder);
    if (encoder.fault) throw Refusal{*encoder.fault};
    require(state == Encoding::State::Open, "a pass of {} is still open", encoder);
    require(encoder.debug_groups == 0, "a debug group of {} is still open", encoder);
    buffer.recording = std::move(recording);
  });
}

WGPUQuerySet wgpuDeviceCreateQuerySet(WGPUDevice device, const WGPUQuerySetDescriptor* descriptor) {
  constexpr uint32_t kMostQueries = 4096;
  return of(device)->create<QuerySet>("createQuerySet", label_of(descriptor), [&](QuerySet& set) {
    set.type = descriptor->type;
    set.count = descriptor->count;
    require(set.type == WGPUQueryType_Timestamp || set.type == WGPUQueryType_Occlusion,
            "the type must be 'timestamp' or 'occlusion'");
    require(
        set.type != WGPUQueryType_Timestamp || set.device->capabilities.has(WGPUFeatureName_TimestampQuery),
        "timestamps need the feature 'timestamp-query'");
    require(set.count <= kMostQueries, "the count is {}, but the limit is {}", set.count, kMostQueries);
    set.results.resize(set.count);
  });
}

void wgpuQuerySetDestroy(WGPUQuerySet set) {
  const Device::Lock lock(*of(set)->device);
  of(set)->is_destroyed = true;
}
uint32_t wgpuQuerySetGetCount(WGPUQuerySet set) { return of(set)->count; }
WGPUQueryType wgpuQuerySetGetType(WGPUQuerySet set) { return of(set)->type; }
