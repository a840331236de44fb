// WebGPU's graphics objects, which lanework does not support. They can be created, but are always invalid.
#pragma once

#include "webgpu/device.h"

namespace lanework::webgpu {

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LANEWORK_WEBGPU_ABSENT(Name)                    \
  struct Name final : ChildAs<Name, WGPU##Name##Impl> { \
    static constexpr std::string_view kKind = #Name;    \
    using ChildAs::ChildAs;                             \
  };
// NOLINTEND(bugprone-macro-parentheses)
LANEWORK_WEBGPU_GRAPHICS_CHILDREN(LANEWORK_WEBGPU_ABSENT)
#undef LANEWORK_WEBGPU_ABSENT

}  // namespace lanework::webgpu
