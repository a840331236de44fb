#include <algorithm>

#include "webgpu/encoder.h"

namespace lanework::webgpu {
namespace {

using Place = command::Timestamp::Place;

void add_timestamps(ComputePassEncoder& pass, const WGPUPassTimestampWrites& writes) {
  require(writes.beginningOfPassWriteIndex != writes.endOfPassWriteIndex,
          "timestampWrites needs an index for the beginning, the end or both, and they must differ");
  std::vector<Command>& commands = pass.parent->recording.commands;
  pass.parent->add_timestamp(writes.querySet, writes.beginningOfPassWriteIndex, Place::BeforePass);
  pass.parent->add_timestamp(writes.querySet, writes.endOfPassWriteIndex, Place::AfterPass);
  pass.closing_timestamp = std::get<command::Timestamp>(commands.back());
  commands.pop_back();
}

ComputePassEncoder::Bound bind(BindGroup& group, std::span<const uint32_t> offsets) {
  const std::vector<LayoutEntry>& entries = group.layout->entries;
  const size_t wanted = std::ranges::count(entries, true, &LayoutEntry::has_dynamic_offset);
  require(offsets.size() == wanted, "{} takes {} dynamic offsets, not {}", group, wanted, offsets.size());
  ComputePassEncoder::Bound bound{&group, group.ranges};
  for (size_t i = 0, next = 0; i < entries.size(); ++i) {
    if (!entries[i].has_dynamic_offset) continue;
    Range& range = bound.ranges[i];
    require_aligned_offset(entries[i], offsets[next], group.device->limits());
    range.offset += offsets[next++];
    range.buffer->require_range(range.offset, range.size);
  }
  return bound;
}

void require_compatible(const ComputePassEncoder& pass, uint32_t index) {
  const BindGroupLayout& wanted = *pass.pipeline->groups[index];
  const BindGroup* group = pass.groups[index].group.get();
  require(group, "{} needs a bind group at index {}", *pass.pipeline, index);
  require(group->layout->entries == wanted.entries, "{} at index {} has another layout than {} takes", *group,
          index, *pass.pipeline);
  require(group->layout->pipeline == wanted.pipeline,
          "{} at index {} was not made for {}; with the layout 'auto', a pipeline and its bind groups go "
          "only with "
          "each other",
          *group, index, *pass.pipeline);
}

/// What one binding of a dispatch uses: a range or a view.
struct Use {
  const Range* range;
  const TextureView* view;
  const LayoutEntry* entry;
  uint32_t group;
};

/// A writable buffer may have no other kind of usage, and the ranges that a kernel sees must not overlap. A
/// texture has the same rules, but for each level and layer.
void require_no_conflict(const Use& written, const Use& other) {
  const bool is_shared = written.view ? other.view && written.view->overlaps(*other.view)
                                      : other.range->buffer.get() == written.range->buffer.get();
  if (!is_shared) return;
  const Range& range = *written.range;
  const Child& object = written.view ? static_cast<const Child&>(*written.view->texture) : *range.buffer;
  require(other.entry->is_writable(), "{} is writable at {}:{}, and is also {} at {}:{}", object,
          written.group, written.entry->binding,
          other.entry->format ? name_of(other.entry->access) : name_of(other.entry->resource), other.group,
          other.entry->binding);
  const bool are_apart = !written.view && (range.offset + range.size <= other.range->offset ||
                                           other.range->offset + other.range->size <= range.offset);
  require(are_apart || !(written.entry->visibility & other.entry->visibility & WGPUShaderStage_Compute),
          "the writable {} of {} at {}:{} and {}:{} overlap", written.view ? "views" : "ranges", object,
          written.group, written.entry->binding, other.group, other.entry->binding);
}

/// Validates a dispatch's usage scope.
void require_one_usage_each(const ComputePassEncoder& pass, const Buffer* indirect) {
  std::vector<Use> uses;
  for (uint32_t group = 0; group < pass.pipeline->groups.size(); ++group) {
    if (!pass.pipeline->groups[group]) continue;
    const std::vector<LayoutEntry>& entries = pass.pipeline->groups[group]->entries;
    const ComputePassEncoder::Bound& bound = pass.groups[group];
    for (size_t i = 0; i < entries.size(); ++i) {
      const TextureView* view = entries[i].is_buffer() ? nullptr : bound.group->opaques[i].view.get();
      uses.push_back({&bound.ranges[i], view, &entries[i], group});
    }
  }
  for (const Use& written : uses) {
    if (!written.entry->is_writable()) continue;
    if (indirect) {
      require(written.range->buffer.get() != indirect,
              "{} is writable at {}:{}, and is also the indirect buffer", *indirect, written.group,
              written.entry->binding);
    }
    for (const Use& other : uses) {
      if (&other != &written) require_no_conflict(written, other);
    }
  }
}

/// Gives a dispatch its textures, and the code for their formats and its samplers.
void bind_handles(const ComputePassEncoder& pass, command::Dispatch& dispatch) {
  ir::Handles handles;
  for (const ComputePipeline::Slot& slot : pass.pipeline->handle_slots) {
    const auto& [view, sampler] = pass.groups[slot.group].group->opaques[slot.entry];
    handles.push_back(view ? view->handle : sampler->handle);
    if (view) dispatch.views.push_back(view);
  }
  dispatch.code = pass.pipeline->code_for(handles);
}

void add_dispatch(ComputePassEncoder& pass, command::Dispatch dispatch) {
  require(pass.pipeline.get(), "no pipeline is set");
  const ComputePipeline& pipeline = *pass.pipeline;
  for (uint32_t index = 0; index < pipeline.groups.size(); ++index) {
    if (pipeline.groups[index]) require_compatible(pass, index);
  }
  require_one_usage_each(pass, dispatch.indirect.buffer.get());
  const auto [x, y, z] = dispatch.workgroups;
  require(pipeline.code->can_number(dispatch.workgroups),
          "the workgroups are {},{},{}, too many for the u32 index that {} takes", x, y, z, pipeline);
  dispatch.code = pipeline.code;
  dispatch.ranges.reserve(pipeline.slots.size());
  for (const ComputePipeline::Slot& slot : pipeline.slots) {
    const Range& range = dispatch.ranges.emplace_back(pass.groups[slot.group].ranges[slot.entry]);
    require(range.size >= slot.least_size, "{} needs {} bytes, but has {} of {}", slot.name, slot.least_size,
            range.size, *range.buffer);
  }
  if (!pipeline.handle_slots.empty()) bind_handles(pass, dispatch);
  pass.parent->recording.commands.emplace_back(std::move(dispatch));
}

}  // namespace
}  // namespace lanework::webgpu

using namespace lanework::webgpu;

WGPUComputePassEncoder wgpuCommandEncoderBeginComputePass(WGPUCommandEncoder handle,
                                                          const WGPUComputePassDescriptor* descriptor) {
  CommandEncoder& encoder = *of(handle);
  auto* pass = new ComputePassEncoder(*encoder.device, label_of(descriptor));
  pass->parent = &encoder;
  encode(encoder, "beginComputePass", [&] {
    encoder.state = Encoding::State::Locked;
    pass->has_begun = true;
    if (descriptor && descriptor->timestampWrites) add_timestamps(*pass, *descriptor->timestampWrites);
  });
  return pass;
}

void wgpuComputePassEncoderEnd(WGPUComputePassEncoder handle) {
  ComputePassEncoder& pass = *of(handle);
  CommandEncoder& encoder = *pass.parent;
  pass.device->attempt("end", [&] {
    require(pass.state == Encoding::State::Open, "{} has ended", pass);
    require(encoder.state == Encoding::State::Locked, "{} has no pass open", encoder);
    require(pass.has_begun, "{} began while another pass of {} was open", pass, encoder);
    pass.state = Encoding::State::Ended;
    encoder.state = Encoding::State::Open;
    if (pass.debug_groups != 0)
      pass.invalidate("end", fmt::format("a debug group of {} is still open", pass));
    if (!encoder.fault) encoder.fault = pass.fault;
    if (pass.closing_timestamp) encoder.recording.commands.emplace_back(*pass.closing_timestamp);
    pass.pipeline = nullptr;
    pass.groups = {};
  });
}

void wgpuComputePassEncoderSetPipeline(WGPUComputePassEncoder pass, WGPUComputePipeline pipeline) {
  encode(*of(pass), "setPipeline", [&] { of(pass)->pipeline = &of(pass)->device->usable(of(pipeline)); });
}

void wgpuComputePassEncoderSetBindGroup(WGPUComputePassEncoder handle, uint32_t index, WGPUBindGroup group,
                                        size_t offset_count, const uint32_t* offsets) {
  ComputePassEncoder& pass = *of(handle);
  encode(pass, "setBindGroup", [&] {
    const uint32_t most = pass.device->limits().maxBindGroups;
    require(index < most, "the index is {}, but maxBindGroups is {}", index, most);
    require(group || offset_count == 0, "there are dynamic offsets, but no bind group");
    pass.groups[index] =
        group ? bind(pass.device->usable(of(group)), {offsets, offset_count}) : ComputePassEncoder::Bound();
    if (!group) return;
    Recording& recording = pass.parent->recording;
    for (const Range& range : of(group)->ranges) {
      if (range.buffer) recording.buffers.push_back(range.buffer);
    }
    for (const BindGroup::Opaque& opaque : of(group)->opaques) {
      if (opaque.view) recording.textures.push_back(opaque.view->texture);
    }
  });
}

void wgpuComputePassEncoderSetImmediates(WGPUComputePassEncoder pass, uint32_t offset, const void* /*data*/,
                                         size_t size) {
  encode(*of(pass), "setImmediates", [&] { require(offset == 0 && size == 0, "maxImmediateSize is 0"); });
}

void wgpuComputePassEncoderDispatchWorkgroups(WGPUComputePassEncoder pass, uint32_t x, uint32_t y,
                                              uint32_t z) {
  encode(*of(pass), "dispatchWorkgroups", [&] {
    const uint32_t most = of(pass)->device->limits().maxComputeWorkgroupsPerDimension;
    require(std::max({x, y, z}) <= most,
            "the workgroups are {},{},{}, but maxComputeWorkgroupsPerDimension is {}", x, y, z, most);
    add_dispatch(*of(pass), {.workgroups = {x, y, z}});
  });
}

void wgpuComputePassEncoderDispatchWorkgroupsIndirect(WGPUComputePassEncoder pass, WGPUBuffer counts,
                                                      uint64_t offset) {
  encode(*of(pass), "dispatchWorkgroupsIndirect", [&] {
    const Range range{&of(pass)->parent->use(counts, WGPUBufferUsage_Indirect), offset, 3 * sizeof(uint32_t)};
    require_multiple("the offset", offset, 4);
    range.buffer->require_range(offset, range.size);
    add_dispatch(*of(pass), {.indirect = range});
  });
}

void wgpuComputePassEncoderPushDebugGroup(WGPUComputePassEncoder pass, WGPUStringView /*label*/) {
  encode(*of(pass), "pushDebugGroup", [&] { ++of(pass)->debug_groups; });
}
void wgpuComputePassEncoderPopDebugGroup(WGPUComputePassEncoder pass) { pop_debug_group(*of(pass)); }
void wgpuComputePassEncoderInsertDebugMarker(WGPUComputePassEncoder pass, WGPUStringView /*label*/) {
  encode(*of(pass), "insertDebugMarker", [] {});
}
