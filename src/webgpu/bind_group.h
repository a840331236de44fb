#pragma once

#include <vector>

#include "webgpu/buffer.h"
#include "webgpu/layout.h"
#include "webgpu/sampler.h"
#include "webgpu/texture.h"

namespace lanework::webgpu {

struct BindGroup final : ChildAs<BindGroup, WGPUBindGroupImpl> {
  static constexpr std::string_view kKind = "bind group";
  using ChildAs::ChildAs;

  /// What an entry has in place of a buffer.
  struct Opaque {
    Ref<TextureView> view;
    Ref<Sampler> sampler;
  };

  Ref<BindGroupLayout> layout;
  std::vector<Range> ranges;    ///< One for each entry of the layout.
  std::vector<Opaque> opaques;  ///< Likewise, but empty if all the entries are buffers.
};

void require_aligned_offset(const LayoutEntry& entry, uint64_t offset, const WGPULimits& limits);

}  // namespace lanework::webgpu
