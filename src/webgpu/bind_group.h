#pragma once

#include <vector>

#include "webgpu/buffer.h"
#include "webgpu/layout.h"

namespace lanework::webgpu {

struct BindGroup final : ChildAs<BindGroup, WGPUBindGroupImpl> {
  static constexpr std::string_view kKind = "bind group";
  using ChildAs::ChildAs;

  Ref<BindGroupLayout> layout;
  std::vector<Range> ranges;  ///< One for each entry of the layout.
};

void require_aligned_offset(const LayoutEntry& entry, uint64_t offset, const WGPULimits& limits);

}  // namespace lanework::webgpu
