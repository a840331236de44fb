#pragma once

#include <memory>
#include <vector>

#include "ir/program.h"
#include "webgpu/device.h"

namespace lanework::webgpu {

struct ShaderModule final : ChildAs<ShaderModule, WGPUShaderModuleImpl> {
  static constexpr std::string_view kKind = "shader module";
  using ChildAs::ChildAs;

  std::shared_ptr<const Source> source;  ///< Named by the label.
  std::shared_ptr<const ir::Program> program;
  std::vector<Diagnostic> diagnostics;
};

}  // namespace lanework::webgpu
