#pragma once

#include <array>
#include <optional>

#include "webgpu/bind_group.h"
#include "webgpu/commands.h"
#include "webgpu/pipeline.h"

namespace lanework::webgpu {

/// The state that command encoders and passes share. An invalid command invalidates its encoder, and `finish`
/// reports the error.
struct Encoding {
  enum class State { Open, Locked, Ended };

  State state = State::Open;
  std::optional<std::string> fault;  ///< The first error.
  uint32_t debug_groups = 0;

  void invalidate(std::string_view call, std::string_view message) {
    if (!fault) fault = fmt::format("in {}: {}", call, message);
  }
};

template <typename Encoder, typename Work>
void encode(Encoder& encoder, std::string_view call, Work&& work) {
  encoder.device->attempt(call, [&] {
    require(encoder.state != Encoding::State::Ended, "{} has ended", encoder);
    try {
      require(encoder.state == Encoding::State::Open, "a pass of {} is still open", encoder);
      work();
    } catch (const Refusal& refusal) {
      encoder.invalidate(call, refusal.message);
    } catch (const std::bad_alloc&) {
      encoder.invalidate(call, "out of memory");
    }
  });
}

template <typename Encoder>
void pop_debug_group(Encoder& encoder) {
  encode(encoder, "popDebugGroup", [&] {
    require(encoder.debug_groups != 0, "no debug group is open");
    --encoder.debug_groups;
  });
}

struct CommandEncoder final : ChildAs<CommandEncoder, WGPUCommandEncoderImpl>, Encoding {
  static constexpr std::string_view kKind = "command encoder";
  using ChildAs::ChildAs;

  /// Checks that a resource is usable, and records it to be checked again at submission.
  Buffer& use(WGPUBuffer buffer, WGPUBufferUsage usage);
  Texture& use(WGPUTexture texture, WGPUTextureUsage usage);
  QuerySet& use(WGPUQuerySet set);
  void add_timestamp(WGPUQuerySet set, uint32_t index, command::Timestamp::Place place);

  Recording recording;
};

struct ComputePassEncoder final : ChildAs<ComputePassEncoder, WGPUComputePassEncoderImpl>, Encoding {
  static constexpr std::string_view kKind = "compute pass";
  using ChildAs::ChildAs;

  struct Bound {
    Ref<BindGroup> group;
    std::vector<Range> ranges;  ///< With the dynamic offsets added.
  };

  Ref<CommandEncoder> parent;
  bool has_begun = false;  ///< False if the parent was not open at the time.
  Ref<ComputePipeline> pipeline;
  std::array<Bound, kMostBindGroups> groups;
  std::optional<command::Timestamp> closing_timestamp;
};

struct CommandBuffer final : ChildAs<CommandBuffer, WGPUCommandBufferImpl> {
  static constexpr std::string_view kKind = "command buffer";
  using ChildAs::ChildAs;

  Recording recording;
  bool is_spent = false;
};

}  // namespace lanework::webgpu
