#pragma once

#include "ir/textures.h"
#include "webgpu/device.h"

namespace lanework::webgpu {

struct Sampler final : ChildAs<Sampler, WGPUSamplerImpl> {
  static constexpr std::string_view kKind = "sampler";
  using ChildAs::ChildAs;

  /// A sampler that does not filter also suits a binding of the type 'filtering'.
  WGPUSamplerBindingType type{};
  ir::Handle handle;
};

}  // namespace lanework::webgpu
