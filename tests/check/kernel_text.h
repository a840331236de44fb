#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "lanework/lanework.h"

namespace lanework::test {

/// A kernel whose body starts on line 2, with the buffers `a` (read) and `out`, and the ids `lane` and `id`.
inline Kernel kernel_of(std::string_view declarations, uint32_t size, std::string_view body,
                        const KernelOptions& options = {}, const std::string& device = "interp") {
  const std::string text = fmt::format(
      "enable f16; enable subgroups; @compute @workgroup_size({}) fn main(@builtin(local_invocation_index) "
      "lane: u32, "
      "@builtin(global_invocation_id) gid: vec3u) {{ let id = gid.x;\n{}\n}}\n{}\n"
      "@group(0) @binding(0) var<storage> a: array<f32>;\n{}",
      size, body, declarations,
      declarations.find(" out:") == std::string_view::npos
          ? "@group(0) @binding(1) var<storage, read_write> out: array<f32>;"
          : "");
  return {Device(device), Module::from_wgsl(text, "k.wgsl"), options};
}

inline Buffer zeros(uint64_t words) { return {Device("interp"), 4 * words}; }

}  // namespace lanework::test
