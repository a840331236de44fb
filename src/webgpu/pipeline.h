#pragma once

#include <map>
#include <memory>
#include <vector>

#include "webgpu/code.h"
#include "webgpu/layout.h"

namespace lanework::webgpu {

struct ComputePipeline final : ChildAs<ComputePipeline, WGPUComputePipelineImpl> {
  static constexpr std::string_view kKind = "compute pipeline";
  using ChildAs::ChildAs;

  /// One of the kernel's buffers, textures or samplers.
  struct Slot {
    std::string name;
    uint32_t group = 0;
    uint32_t entry = 0;  ///< Its index in the entries of that group's layout.
    uint64_t least_size = 0;
  };

  /// Returns the code for other formats and samplers. If it is new, it starts to compile. It needs the lock.
  const std::shared_ptr<const Code>& code_for(const ir::Handles& handles);

  GroupLayouts groups;
  uint64_t number = 0;               ///< A unique id if the pipeline has the layout 'auto'; otherwise 0.
  std::vector<Slot> slots;           ///< Of the buffers.
  std::vector<Slot> handle_slots;    ///< Of the textures and samplers.
  std::shared_ptr<const Code> code;  ///< For the formats that the shader suggests.
  std::map<ir::Handles, std::shared_ptr<const Code>> variants;
};

/// Fills in the slots, after making the layouts if they are 'auto'. Throws a Refusal if the layouts do not
/// suit the kernel, which must still have its textures.
void match_layouts(ComputePipeline& pipeline, ir::Module& kernel, bool is_auto);

}  // namespace lanework::webgpu
