// Encoders and the queue.
#include "binding.h"

namespace lanework::node {
namespace {

WGPUComputePassEncoder begin_compute_pass(Context& context, WGPUCommandEncoder encoder, WGPUStringView label,
                                          uint32_t query_set, uint32_t beginning, uint32_t end) {
  const WGPUPassTimestampWrites writes{.querySet = context.find_or_null<WGPUQuerySet>(query_set),
                                       .beginningOfPassWriteIndex = beginning,
                                       .endOfPassWriteIndex = end};
  const WGPUComputePassDescriptor descriptor{.label = label,
                                             .timestampWrites = writes.querySet ? &writes : nullptr};
  return wgpuCommandEncoderBeginComputePass(encoder, &descriptor);
}

void set_bind_group(Context& context, WGPUComputePassEncoder pass, uint32_t index, uint32_t group,
                    Numbers list) {
  std::vector<uint32_t> offsets;
  while (!list.empty()) offsets.push_back(list.integer<uint32_t>());
  wgpuComputePassEncoderSetBindGroup(pass, index, context.find_or_null<WGPUBindGroup>(group), offsets.size(),
                                     offsets.data());
}

void submit(Context& context, WGPUQueue queue, Numbers list) {
  std::vector<WGPUCommandBuffer> commands;
  while (!list.empty()) commands.push_back(context.find<WGPUCommandBuffer>(list.integer<uint32_t>()));
  wgpuQueueSubmit(queue, commands.size(), commands.data());
}

void write_buffer(WGPUQueue queue, WGPUBuffer buffer, uint64_t offset, Bytes bytes) {
  wgpuQueueWriteBuffer(queue, buffer, offset, bytes.data(), bytes.size());
}

void on_submitted_work_done(Context& context, Ticket ticket, WGPUQueue queue) {
  wgpuQueueOnSubmittedWorkDone(
      queue, context.mailbox->request<WGPUQueueWorkDoneCallbackInfo>(ticket, answer_with_status));
}

}  // namespace

std::vector<Function> command_functions() {
  return {
      {"beginComputePass", bound<begin_compute_pass>},
      {"copyBufferToBuffer", bound<wgpuCommandEncoderCopyBufferToBuffer>},
      {"clearBuffer", bound<wgpuCommandEncoderClearBuffer>},
      {"resolveQuerySet", bound<wgpuCommandEncoderResolveQuerySet>},
      {"pushDebugGroup", bound<wgpuCommandEncoderPushDebugGroup>},
      {"popDebugGroup", bound<wgpuCommandEncoderPopDebugGroup>},
      {"insertDebugMarker", bound<wgpuCommandEncoderInsertDebugMarker>},
      {"finish",
       bound<create_labelled<WGPUCommandBufferDescriptor, wgpuCommandEncoderFinish, WGPUCommandEncoder>>},
      {"setPipeline", bound<wgpuComputePassEncoderSetPipeline>},
      {"setBindGroup", bound<set_bind_group>},
      {"dispatchWorkgroups", bound<wgpuComputePassEncoderDispatchWorkgroups>},
      {"dispatchWorkgroupsIndirect", bound<wgpuComputePassEncoderDispatchWorkgroupsIndirect>},
      {"pushPassDebugGroup", bound<wgpuComputePassEncoderPushDebugGroup>},
      {"popPassDebugGroup", bound<wgpuComputePassEncoderPopDebugGroup>},
      {"insertPassDebugMarker", bound<wgpuComputePassEncoderInsertDebugMarker>},
      {"endPass", bound<wgpuComputePassEncoderEnd>},
      {"submit", bound<submit>},
      {"writeBuffer", bound<write_buffer>},
      {"onSubmittedWorkDone", bound<on_submitted_work_done>},
      {"beginRenderPass",
       bound<
           create_labelled<WGPURenderPassDescriptor, wgpuCommandEncoderBeginRenderPass, WGPUCommandEncoder>>},
      {"finishBundle", bound<create_labelled<WGPURenderBundleDescriptor, wgpuRenderBundleEncoderFinish,
                                             WGPURenderBundleEncoder>>},
  };
}

}  // namespace lanework::node
