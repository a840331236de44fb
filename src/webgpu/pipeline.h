#pragma once

#include <memory>
#include <vector>

#include "webgpu/code.h"
#include "webgpu/layout.h"

namespace lanework::webgpu {

struct ComputePipeline final : ChildAs<ComputePipeline, WGPUComputePipelineImpl> {
  static constexpr std::string_view kKind = "compute pipeline";
  using ChildAs::ChildAs;

  /// One of the kernel's buffers.
  struct Slot {
    std::string name;
    uint32_t group = 0;
    uint32_t entry = 0;  ///< Its index in the entries of that group's layout.
    uint64_t least_size = 0;
  };

  GroupLayouts groups;
  uint64_t number = 0;  ///< A unique id if the pipeline has the layout 'auto'; otherwise 0.
  std::vector<Slot> slots;
  std::shared_ptr<const Code> code;
};

}  // namespace lanework::webgpu
