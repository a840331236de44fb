// Recorded commands. They are fully validated, except for the state of their resources at submission.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "webgpu/buffer.h"
#include "webgpu/code.h"
#include "webgpu/texture.h"

namespace lanework::webgpu {

struct QuerySet final : ChildAs<QuerySet, WGPUQuerySetImpl> {
  static constexpr std::string_view kKind = "query set";
  using ChildAs::ChildAs;

  WGPUQueryType type{};
  uint32_t count = 0;
  bool is_destroyed = false;
  std::vector<uint64_t> results;  ///< Accessed only on the queue's thread.
};

namespace command {

struct Copy {
  Range from;
  Range to;
};

/// Copies images of rows. The recording's lists keep the memory alive.
struct CopyTexels {
  struct Rows {
    std::byte* address = nullptr;
    uint64_t row_pitch = 0;
    uint64_t image_pitch = 0;

    std::byte* at(uint32_t image, uint32_t row) const {
      return address + image * image_pitch + row * row_pitch;
    }
  };

  /// Queues the copy on a backend, in as few pieces as it can. With none, it copies on the host, at once.
  void run(runtime::Backend* backend) const;

  Rows from;
  Rows to;
  uint64_t row_bytes = 0;
  uint32_t rows = 0;
  uint32_t images = 0;
};

struct Clear {
  Range range;
};

struct Dispatch {
  std::shared_ptr<const Code> code;
  std::vector<Range> ranges;            ///< By slot.
  std::vector<Ref<TextureView>> views;  ///< Each takes two more slots.
  std::array<uint32_t, 3> workgroups{};
  Range indirect;  ///< If its buffer is set, the workgroup counts are read from there.
};

struct Timestamp {
  enum class Place { BeforePass, AfterPass, Alone };

  Ref<QuerySet> set;
  uint32_t index = WGPU_QUERY_SET_INDEX_UNDEFINED;
  Place place = Place::Alone;
};

struct Resolve {
  Ref<QuerySet> set;
  uint32_t first = 0;
  Range to;
};

}  // namespace command

using Command = std::variant<command::Copy, command::CopyTexels, command::Clear, command::Dispatch,
                             command::Timestamp, command::Resolve>;

struct Recording {
  std::vector<Command> commands;
  // The resources that must be available at submission. The lists may have duplicates.
  std::vector<Ref<Buffer>> buffers;
  std::vector<Ref<Texture>> textures;
  std::vector<Ref<QuerySet>> query_sets;
};

/// Runs commands to completion. It is called on the queue's thread.
void execute(const Device& device, std::span<const Command> commands);

}  // namespace lanework::webgpu
