// Recorded commands. They are fully validated, except for the state of their buffers at submission.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "webgpu/buffer.h"
#include "webgpu/code.h"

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

struct Clear {
  Range range;
};

struct Dispatch {
  std::shared_ptr<const Code> code;
  std::vector<Range> ranges;  ///< By slot.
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

using Command =
    std::variant<command::Copy, command::Clear, command::Dispatch, command::Timestamp, command::Resolve>;

struct Recording {
  std::vector<Command> commands;
  // The resources that must be available at submission. The lists may have duplicates.
  std::vector<Ref<Buffer>> buffers;
  std::vector<Ref<QuerySet>> query_sets;
};

/// Runs commands to completion. It is called on the queue's thread.
void execute(const Device& device, std::span<const Command> commands);

}  // namespace lanework::webgpu
